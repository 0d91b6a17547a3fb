package network

import "errors"

func (o Options) natOptions() (struct{}, error) { return struct{}{}, nil }

func openNAT(Options, func([]byte)) (link, error) { return nil, errors.New("NAT is not built yet") }
