package image

import "time"

// ModTime returns when the host's file was last written, or the zero time if that is not known.
func (d *Disk) ModTime() time.Time {
	info, err := d.host.file.Stat()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
