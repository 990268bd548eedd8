package release

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Any source comes out of its archive with the same bytes, the same executable
// files and the same digest, and builds the same archive again.
func TestArchiveRoundTrip(t *testing.T) {
	// Past 100 bytes, or outside ASCII, a name needs one of tar's extended headers.
	// Three of the longest stay within the limit on a path.
	names := rapid.SampledFrom([]string{"a", "b c", "é", "日本語", "-x", "a.b", `q"'`, strings.Repeat("n", 101), strings.Repeat("long", 40)})
	s := newStore(t)
	rapid.Check(t, func(rt *rapid.T) {
		source := layout{"release.json": team()["release.json"], "skills/s/SKILL.md": skillText("s")}
		for range rapid.IntRange(0, 5).Draw(rt, "files") {
			name := "skills/s/" + path.Join(rapid.SliceOfN(names, 1, 3).Draw(rt, "path")...) + ".f"
			content := rapid.SampledFrom([]string{"", "#!", "\r\n"}).Draw(rt, "start") + string(rapid.SliceOf(rapid.Byte()).Draw(rt, "bytes"))
			if !strings.HasPrefix(content, "-> ") {
				source[name] = strings.Repeat(content, rapid.SampledFrom([]int{1, 0, 512}).Draw(rt, "times"))
			}
		}
		built, archive := mustBuild(t, source.write(t))
		r := mustFetch(t, s, built.File)
		if r.Digest != built.Digest {
			rt.Fatalf("built %s, and read %s", built.Digest, r.Digest)
		}
		for name, want := range source {
			got, err := os.ReadFile(filepath.Join(r.Dir, name))
			info, _ := os.Stat(filepath.Join(r.Dir, name))
			if err != nil || string(got) != want || (info.Mode()&0o100 != 0) != strings.HasPrefix(want, "#!") {
				rt.Fatalf("%s came back as %q (%v), and want %q", name, got, err, want)
			}
		}
		if _, again := mustBuild(t, r.Dir); !bytes.Equal(archive, again) {
			rt.Fatal("what came out builds another archive")
		}
	})
}
