package main

import (
	"context"
	"errors"
	"net/http"
)

// ceiling makes a run's calls and stores nothing: no durable system can be faster on the same machine.
var ceiling = system{name: "ceiling", start: func(ctx context.Context, r *rig) (*service, error) {
	p, err := r.startRole(ctx, "ceiling", r.handler.url)
	if err != nil {
		return nil, err
	}
	api := newClient(p.url, "")
	return &service{process: p, api: api, w3: func(ctx context.Context, in counter) (out counter, err error) {
		err = api.do(ctx, http.MethodPost, "/w3", in, &out)
		return out, err
	}}, nil
}}

func serveCeiling(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("the ceiling takes the handler's URL")
	}
	handler := newClient(args[0], "")
	mux := http.NewServeMux()
	mux.Handle("POST /w3", counterHandler(func(ctx context.Context, c counter) (counter, error) {
		for range w3Calls {
			if err := handler.do(ctx, http.MethodPost, "/increment", c, &c); err != nil {
				return c, err
			}
		}
		return c, nil
	}))
	return serve(ctx, mux)
}
