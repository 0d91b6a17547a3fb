package nat

import "golang.org/x/sys/windows"

// sendUrgent sends urgent data. It blocks until there is room, so it always reports true.
func sendUrgent(fd uintptr, p []byte) (bool, error) {
	var sent uint32
	return true, windows.WSASend(windows.Handle(fd), &windows.WSABuf{Len: uint32(len(p)), Buf: &p[0]}, 1, &sent, windows.MSG_OOB, nil, nil)
}
