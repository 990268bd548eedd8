package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

type sink struct{ strings.Builder }

func (*sink) Close() error { return nil }

// readAll returns the messages in input, and what was written in answer.
func readAll(t *testing.T, input string, serving bool) (msgs []jsonrpc.Message, written string) {
	t.Helper()
	var out sink
	c := New(strings.NewReader(input), &out)
	c.Serving = serving
	_, _ = c.Connect(t.Context())
	for {
		msg, err := c.Read(t.Context())
		if errors.Is(err, io.EOF) {
			return msgs, out.String()
		}
		msgs = append(msgs, msg)
	}
}

const ping = `{"jsonrpc":"2.0","id":9,"method":"ping"}`

func TestServingAnswersABadLineAndGoesOn(t *testing.T) {
	filler := strings.Repeat("x", MaxMessage)
	for line, want := range map[string]string{
		"":                                      "",
		"nonsense":                              `"id":null,"error":{"code":-32700`,
		ping + ping:                             `"id":9,"error":{"code":-32700`,
		"[" + ping + "]":                        `"id":null,"error":{"code":-32600`,
		`{"id":"a-1","method":"ping"}`:          `"id":"a-1","error":{"code":-32600`,
		`{"jsonrpc": "2.0", "id": 4, "method":`: `"id":4,"error":{"code":-32700`,
		`{"params":{"id":5},"x":"` + filler + `","jsonrpc":"2.0","id":6}`: `"id":6,"error":{"code":-32600,"message":"trellis: the message is larger than 16 MiB"`,
	} {
		// The last line has no newline, and the others are as on Windows.
		msgs, written := readAll(t, "\ufeff"+line+"\r\n"+ping, true)
		if len(msgs) != 1 || !strings.Contains(written, want) || want == "" && written != "" {
			t.Errorf("%.60q: read %d messages, and wrote %q; want %q", line, len(msgs), written, want)
		}
	}
}

func TestABadAnswerFailsOnlyItsCall(t *testing.T) {
	msgs, written := readAll(t, "Listening...\n"+`{"id":1,"level":"info"}`+"\n"+`{"jsonrpc":"2.0","id":2,"result":{`+"\n", false)
	if len(msgs) != 1 || written != "" {
		t.Fatalf("read %v, and wrote %q", msgs, written)
	}
	resp := msgs[0].(*jsonrpc.Response)
	if _, ok := errors.AsType[*Unreadable](resp.Error); !ok || resp.ID.Raw() != int64(2) {
		t.Errorf("got %+v", resp)
	}
}

func TestCallsFinishAfterTheInputEnds(t *testing.T) {
	for cancelled, want := range map[bool]string{false: `{"jsonrpc":"2.0","id":9,"result":{}}` + "\n", true: ""} {
		var out sink
		c := New(strings.NewReader(ping+"\n"), &out)
		c.Linger = time.Hour
		_, _ = c.Connect(t.Context())
		msg, _ := c.Read(t.Context())
		id := msg.(*jsonrpc.Request).ID

		brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		if _, err := c.Read(brief); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with a call pending, Read gave %v", err)
		}
		if cancel(); cancelled {
			c.DropResponse(id)
		}
		_ = c.Write(t.Context(), &jsonrpc.Response{ID: id, Result: []byte("{}")})
		if _, err := c.Read(t.Context()); !errors.Is(err, io.EOF) || out.String() != want {
			t.Errorf("cancelled %v: got %v after %q", cancelled, err, out.String())
		}
	}
}

func TestWriteToADeafPeerCanBeCancelled(t *testing.T) {
	_, deaf := io.Pipe()
	c := New(strings.NewReader(""), deaf)
	defer c.Close()
	for range 2 { // the second waits behind the first
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		if err := c.Write(ctx, &jsonrpc.Request{Method: "x"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
}

func FuzzServing(f *testing.F) {
	f.Add(`{"id":"a","method":`)
	f.Add(`{"a":1,"jsonrpc":"2.0","id":-0}`)
	f.Fuzz(func(t *testing.T, input string) {
		msgs, written := readAll(t, input+"\n"+ping, true)
		if len(msgs) == 0 {
			t.Error("the line after it was lost")
		}
		for line := range strings.Lines(written) {
			if !json.Valid([]byte(line)) {
				t.Errorf("wrote %q", line)
			}
		}
	})
}
