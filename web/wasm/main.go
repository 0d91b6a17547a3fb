//go:build js && wasm

// Command wasm runs a station in a browser's worker. The worker, src/worker.ts, puts what
// it needs of the browser in the global vax11Host.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime/debug"
	"syscall/js"

	"github.com/vax11/vax11/web/station"
)

func main() {
	debug.SetGCPercent(200) // collection is slow here, and stops the machine
	b := browser{js.Global().Get("vax11Host")}
	s := station.New(b, b)
	b.host.Call("listen", js.FuncOf(func(_ js.Value, args []js.Value) any {
		var r station.Request
		if err := json.Unmarshal([]byte(args[0].String()), &r); err != nil {
			b.Post(station.Event{Notice: &station.Notice{Tone: station.Failed, Text: err.Error()}})
		} else {
			s.Request(r)
		}
		return nil
	}))
	if err := s.Run(context.Background()); err != nil {
		b.host.Call("fail", err.Error())
	}
}

// browser implements station.Page and station.Store.
type browser struct{ host js.Value }

// await calls a method of the host's that returns a promise, and waits for that.
func await(object js.Value, method string, args ...any) (value js.Value, err error) {
	settled := make(chan struct{})
	resolve := js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		close(settled)
		return nil
	})
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = errors.New(args[0].Get("message").String())
		close(settled)
		return nil
	})
	defer resolve.Release()
	defer reject.Release()
	object.Call(method, args...).Call("then", resolve, reject)
	<-settled
	return value, err
}

func toJS(p []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(p))
	js.CopyBytesToJS(array, p)
	return array
}

func toGo(array js.Value, err error) ([]byte, error) {
	if err != nil || array.IsUndefined() {
		return nil, err
	}
	p := make([]byte, array.Length())
	js.CopyBytesToGo(p, array)
	return p, nil
}

func (b browser) Post(e station.Event) {
	text, err := json.Marshal(e)
	if err != nil {
		panic(err) // an Event has only plain fields, and no rate divides by zero
	}
	b.host.Call("post", string(text))
}

func (b browser) Yield()                         { _, _ = await(b.host, "pause") }
func (b browser) Seed() ([]byte, error)          { return toGo(await(b.host, "seed")) }
func (b browser) Get(key string) ([]byte, error) { return toGo(await(b.host, "get", key)) }

func (b browser) Commit(drop []string, put map[string][]byte) error {
	prefixes, records := js.Global().Get("Array").New(), js.Global().Get("Map").New()
	for _, prefix := range drop {
		prefixes.Call("push", prefix)
	}
	for key, data := range put {
		records.Call("set", key, toJS(data))
	}
	_, err := await(b.host, "commit", prefixes, records)
	return err
}

func (b browser) File(id int) io.ReaderAt { return file{b.host, id} }

type file struct {
	host js.Value
	id   int
}

func (f file) ReadAt(p []byte, off int64) (int, error) {
	array, err := await(f.host, "read", f.id, off, len(p))
	if err != nil {
		return 0, err
	}
	if n := js.CopyBytesToGo(p, array); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (b browser) Download(name string, compress bool) io.WriteCloser {
	return download{b.host.Call("download", name, compress)}
}

// download is a WritableStream's writer.
type download struct{ writer js.Value }

func (d download) Write(p []byte) (int, error) {
	if _, err := await(d.writer, "write", toJS(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (d download) Close() error {
	_, err := await(d.writer, "close")
	return err
}
