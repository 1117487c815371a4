package text

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"sync"
	"weak"

	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
)

// The lexer needs a whole page in memory. However many cores there are, only one page that is too large for
// Document.Bytes is there at a time. Before that it waits in a temporary file, which tells its size as UTF-8,
// so that no buffer has to grow. Afterwards its text waits in another.

var largePage struct {
	sync.Mutex
	last weak.Pointer[pageReader] // Until it is collected, its memory serves the next page.
}

// spoolLargePage makes r a stream of the text of its page.
func (r *Reader) spoolLargePage() error {
	var converted spool.Buffer
	defer converted.Reset()
	if err := r.convertLargePage(&converted); err != nil {
		return err
	}

	largePage.Lock()
	defer largePage.Unlock()
	p := cmp.Or(largePage.last.Value(), new(pageReader))
	*p = pageReader{memory: p.memory}
	largePage.last = weak.Make(p)
	defer runtime.KeepAlive(p)
	p.makeRoom(int(converted.Size()))
	if _, err := io.ReadFull(converted.Reader(), p.source); err != nil {
		return err
	}
	p.start(formatOf(r.contentType))
	page := p.readAll()
	if _, err := r.spooled.Write(page.Text); err != nil {
		r.spooled.Reset()
		return err
	}
	r.Title = page.Title
	r.stream = &stickyReader{r: io.MultiReader(r.spooled.Reader(), &stickyReader{err: r.end})}
	return nil
}

// convertLargePage writes the page to w as UTF-8, and sets r.end.
func (r *Reader) convertLargePage(w io.Writer) error {
	body, err := r.document.Body()
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: body, N: MaxPage + 1}
	_, err = io.Copy(w, NewReader(limited, r.contentType))
	if limited.N == 0 {
		return r.document.Record.Problem(ErrTooLarge)
	}
	if errors.Is(err, httpmsg.ErrBody) {
		r.end = err
		return nil
	}
	return err
}
