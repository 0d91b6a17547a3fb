package unixfs

import (
	"bytes"
	"io"
)

// contents reads a file's bytes through its tree of blocks.
type contents struct {
	node
	// indirect holds the last block read at each depth of the tree.
	indirect [indirectLevels]struct {
		addr uint32
		data []byte
	}
}

// address returns where a block of the file is, or 0 for a hole.
func (c *contents) address(block int64) (uint32, error) {
	v := c.volume
	if block < int64(v.direct) {
		return c.addr[block], nil
	}
	block -= int64(v.direct)
	perBlock := v.blockSize / 4
	level, span := 0, perBlock
	for ; block >= span; level, span = level+1, span*perBlock {
		if block -= span; level+1 == indirectLevels {
			return 0, damaged("inode %d is longer than a file can be", c.number)
		}
	}
	addr := c.addr[v.direct+level]
	for ; level >= 0 && addr != 0; level-- {
		cached := &c.indirect[level]
		if cached.addr != addr {
			data, err := v.readIndirect(c.inode, addr)
			if err != nil {
				return 0, err
			}
			cached.addr, cached.data = addr, data
		}
		span /= perBlock
		addr, block = le.Uint32(cached.data[block/span*4:]), block%span
	}
	return addr, nil
}

func (v *volume) readIndirect(in *inode, addr uint32) ([]byte, error) {
	if err := v.checkRange(in, addr, v.unitsPerBlock()); err != nil {
		return nil, err
	}
	data := make([]byte, v.blockSize)
	return data, v.read(data, v.offset(addr))
}

// blockUnits returns the size of a block of a file. Only the last one of a
// file with no indirect block may be a run of fragments.
func (v *volume) blockUnits(in *inode, block int64) uint32 {
	if rest := in.size - block*v.blockSize; block < int64(v.direct) && rest > 0 && rest < v.blockSize {
		return v.unitsFor(rest)
	}
	return v.unitsPerBlock()
}

// extent returns where the bytes at off are, or 0 for a hole, and how many of
// them, up to limit, are contiguous there.
func (c *contents) extent(off, limit int64) (at, n int64, err error) {
	v := c.volume
	for n < limit {
		block, within := (off+n)/v.blockSize, (off+n)%v.blockSize
		addr, err := c.address(block)
		if err != nil {
			return 0, 0, err
		}
		var here int64
		if addr != 0 {
			if err := v.checkRange(c.inode, addr, v.blockUnits(c.inode, block)); err != nil {
				return 0, 0, err
			}
			here = v.offset(addr) + within
		}
		if n == 0 {
			at = here
		} else if at == 0 && here != 0 || at != 0 && here != at+n {
			break
		}
		n += v.blockSize - within
	}
	return at, min(n, limit), nil
}

// ReadAt implements io.ReaderAt.
func (c *contents) ReadAt(p []byte, off int64) (done int, err error) {
	for done < len(p) {
		if off >= c.size {
			return done, io.EOF
		}
		at, n, err := c.extent(off, min(int64(len(p)-done), c.size-off))
		if part := p[done:][:n]; at == 0 {
			clear(part)
		} else {
			err = c.volume.read(part, at)
		}
		if err != nil {
			return done, err
		}
		done, off = done+int(n), off+n
	}
	return done, nil
}

// Extractor copies files out of a file system. Files that share blocks could make
// a small damaged disk fill a large one, so it stops when it has copied more than
// a file system can hold.
type Extractor struct {
	copied map[*volume]int64
	seen   map[FileID]bool // a file's second name does not count again
	buf    [256 << 10]byte
}

// Extract copies a file's contents to out. It writes nothing where the file has holes.
func (e *Extractor) Extract(out io.WriterAt, info *Info) error {
	if e.seen == nil {
		e.copied, e.seen = map[*volume]int64{}, map[FileID]bool{}
	}
	c, v, again := contents{node: info.node}, info.volume, info.HasLinks() && e.seen[info.ID()]
	e.seen[info.ID()] = true
	for off := int64(0); off < info.size; {
		at, n, err := c.extent(off, min(int64(len(e.buf)), info.size-off))
		if err != nil {
			return err
		}
		if off += n; at == 0 {
			continue
		}
		if !again {
			if e.copied[v] += n; e.copied[v] > v.offset(v.units) {
				return damaged("its files hold more than it has room for")
			}
		}
		if err := v.read(e.buf[:n], at); err != nil {
			return err
		}
		if _, err := out.WriteAt(e.buf[:n], off-n); err != nil {
			return err
		}
	}
	return nil
}

// Holds reports whether a file's contents are data.
func (i *Info) Holds(data []byte) bool {
	if i.size != int64(len(data)) {
		return false
	}
	own, err := i.readAll(i.size)
	return err == nil && bytes.Equal(own, data)
}

// readAll returns a directory's or a link's contents, which are at most limit bytes.
func (n node) readAll(limit int64) ([]byte, error) {
	if n.inline != "" {
		return []byte(n.inline), nil
	}
	if n.size > limit {
		return nil, damaged("inode %d has the size %d, and the limit for its kind is %d", n.number, n.size, limit)
	}
	data := make([]byte, n.size)
	_, err := (&contents{node: n}).ReadAt(data, 0)
	return data, err
}

// eachBlock visits every block that a file holds, an indirect one before those
// that it names.
func (v *volume) eachBlock(in *inode, visit func(addr, units uint32) error) error {
	var walk func(addr, units uint32, depth int) error
	walk = func(addr, units uint32, depth int) error {
		if addr == 0 {
			return nil
		}
		if err := v.checkRange(in, addr, units); err != nil {
			return err
		}
		if err := visit(addr, units); err != nil || depth == 0 {
			return err
		}
		data, err := v.readIndirect(in, addr)
		for i := 0; i < len(data) && err == nil; i += 4 {
			err = walk(le.Uint32(data[i:]), units, depth-1)
		}
		return err
	}
	if pipe := in.is(typeFIFO) && v.format == SystemIII; !pipe && !in.hasBlocks() { // its pipes are kept on disk
		return nil
	}
	for i, addr := range in.addr[:v.direct+indirectLevels] {
		if err := walk(addr, v.blockUnits(in, int64(i)), max(0, i+1-v.direct)); err != nil {
			return err
		}
	}
	return nil
}

// setContents frees a file's blocks, writes data to new ones, and writes the inode.
func (v *volume) setContents(in *inode, data []byte) error {
	if err := v.eachBlock(in, v.space.release); err != nil {
		return err
	}
	clear(in.addr[:])
	in.size, in.sectors, in.inline = int64(len(data)), 0, ""
	if in.is(typeSymlink) && len(data) < v.shortLink {
		in.inline, data = string(data), nil
	}
	w := treeWriter{volume: v, inode: in, rest: data}
	for i := 0; i < v.direct+indirectLevels && len(w.rest) > 0; i++ {
		var err error
		if in.addr[i], err = w.put(v.blockUnits(in, int64(i)), max(0, i+1-v.direct)); err != nil {
			return err
		}
	}
	if len(w.rest) > 0 {
		return ErrNoSpace
	}
	return v.writeInode(in)
}

type treeWriter struct {
	*volume
	inode *inode
	rest  []byte
}

// put writes the next block of data or, with a depth, the next tree of them.
func (w *treeWriter) put(units uint32, depth int) (uint32, error) {
	addr, err := w.space.allocate(units)
	if err != nil {
		return 0, err
	}
	size := int(w.offset(units))
	w.inode.sectors += uint32(size / sectorSize)
	if depth == 0 && len(w.rest) >= size {
		block := w.rest[:size]
		w.rest = w.rest[size:]
		return addr, w.write(block, w.offset(addr))
	}
	block := make([]byte, size)
	if depth == 0 {
		w.rest = w.rest[copy(block, w.rest):]
	}
	for i := 0; i < size && len(w.rest) > 0; i += 4 {
		child, err := w.put(units, depth-1)
		if err != nil {
			return 0, err
		}
		le.PutUint32(block[i:], child)
	}
	return addr, w.write(block, w.offset(addr))
}
