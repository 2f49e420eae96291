package store

import (
	"context"
	"io"
	"iter"
)

// Call describes one use of a store.
type Call struct {
	Op   string // put, get, stat, list or delete
	Key  string
	Size int64 // of a put
}

// Intercept returns a Store that passes every call through around, which
// performs it by calling do. Metrics and fault injection are both built on it.
func Intercept(s Store, around func(call Call, do func() error) error) Store {
	return intercepted{inner: s, around: around}
}

type intercepted struct {
	inner  Store
	around func(Call, func() error) error
}

func (s intercepted) Put(ctx context.Context, key string, data io.ReaderAt, size int64) error {
	call := Call{Op: "put", Key: key, Size: size}
	return s.around(call, func() error { return s.inner.Put(ctx, key, data, size) })
}

func (s intercepted) Get(ctx context.Context, key string) (body io.ReadCloser, err error) {
	err = s.around(Call{Op: "get", Key: key}, func() (err error) {
		body, err = s.inner.Get(ctx, key)
		return err
	})
	if err != nil && body != nil {
		body.Close()
		body = nil
	}
	return body, err
}

func (s intercepted) Stat(ctx context.Context, key string) (object Object, err error) {
	err = s.around(Call{Op: "stat", Key: key}, func() (err error) {
		object, err = s.inner.Stat(ctx, key)
		return err
	})
	return object, err
}

func (s intercepted) List(ctx context.Context, prefix, after string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		stopped := false
		err := s.around(Call{Op: "list", Key: prefix}, func() error {
			for object, err := range s.inner.List(ctx, prefix, after) {
				if err != nil {
					return err
				}
				if !yield(object, nil) {
					stopped = true
					break
				}
			}
			return nil
		})
		if err != nil && !stopped {
			yield(Object{}, err)
		}
	}
}

func (s intercepted) Delete(ctx context.Context, key string) error {
	return s.around(Call{Op: "delete", Key: key}, func() error { return s.inner.Delete(ctx, key) })
}
