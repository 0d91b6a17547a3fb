// Package timing works out how long the real 11/780 would have taken.
//
// The microcode's costs are the table in costs.txt. What an instruction's bytes
// alone decide is worked out once, when it is decoded, as an Issue. The Model
// adds what depends on the past: the cache, the translation buffer, the
// instruction buffer's prefetching, the write buffer, and the SBI that the
// processor shares with the adaptors. It holds no data, only which addresses
// are where, so it can change when things happen but never what happens.
//
// Not modelled: memory refresh, interleaving of two controllers, the overlap of
// the accelerator with specifiers, floating and decimal times that depend on
// values, and prefetching past the end of a page.
package timing
