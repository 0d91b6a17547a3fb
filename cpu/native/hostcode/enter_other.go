//go:build !amd64 && !arm64

package hostcode

// No code is generated for this processor, so these are never called.

func enter(*Memory)    {}
func flush(*byte, int) {}
