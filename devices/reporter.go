package devices

// Reporter passes on the host's I/O errors. A drive embeds one.
type Reporter struct {
	// OnError, if set, is called when the host fails to read or write the drive's medium.
	OnError func(error)
	last    string
}

// Report calls OnError. A driver retries a failed transfer dozens of times, so
// an error that repeats the last one is dropped.
func (r *Reporter) Report(err error) {
	if text := err.Error(); text != r.last && r.OnError != nil {
		r.last = text
		r.OnError(err)
	}
}
