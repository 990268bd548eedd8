package release

import (
	"fmt"
	"strings"
	"testing"
)

func manySkills(n int) layout {
	l := layout{}
	for i := range n {
		name := fmt.Sprint("skill-", i)
		l["skills/"+name+"/SKILL.md"] = "---\nname: " + name + "\ndescription: " + strings.Repeat("Some words. ", 20) + "\n---\n"
		l["skills/"+name+"/notes.md"], l["skills/"+name+"/run.sh"] = name, "#!/bin/sh\n"
	}
	return l
}

// BenchmarkInstalled is what an attach with nothing to do pays for a release.
func BenchmarkInstalled(b *testing.B) {
	s := newStore(b)
	small, large := manySkills(30).writeTo(b, b.TempDir()+"/small"), manySkills(2000).writeTo(b, b.TempDir()+"/large")
	for _, c := range [][3]string{
		{"standard", Standard, Standard},
		{"name of 30 skills", small, "small"}, {"folder of 30 skills", small, small},
		{"name of 2000 skills", large, "large"}, {"folder of 2000 skills", large, large},
	} {
		b.Run(c[0], func(b *testing.B) {
			mustInstall(b, s, c[1])
			for b.Loop() {
				mustInstall(b, s, c[2])
			}
		})
	}
}
