package origin

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// OpenFile starts the download of a file that is in no release, as it was published, and returns its first bytes too.
// It refuses an answer that cannot be an asset of this name.
func OpenFile(
	ctx context.Context, client *httpget.Client, r httpget.Request, name artifact.Name,
) (_ *httpget.Body, head []byte, _ error) {
	body, err := plainly(client.Open, name)(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	in := bufio.NewReaderSize(body, httpget.HeadSize)
	_, err = in.Peek(httpget.HeadSize)
	if err == nil || errors.Is(err, io.EOF) {
		err = checkPlausible(name, body)
	}
	if err != nil {
		body.Close()
		return nil, nil, err
	}
	return body.Reread(in), body.Head(), nil
}
