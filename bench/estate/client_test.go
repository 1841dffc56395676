//go:build bench

package estate

import (
	"bufio"
	"net"
	"net/http"
)

// connection sends requests one after another on the caller's goroutine, as
// PostgreSQL's driver does. Go's own transport hands each to two others, which
// takes as long as a small query.
type connection struct {
	conn net.Conn
	in   *bufio.Reader
	out  *bufio.Writer
}

func (c *connection) RoundTrip(request *http.Request) (response *http.Response, err error) {
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", request.URL.Host); err != nil {
			return nil, err
		}
		c.in, c.out = bufio.NewReaderSize(c.conn, 64<<10), bufio.NewWriter(c.conn)
	}
	if err = request.Write(c.out); err == nil {
		err = c.out.Flush()
	}
	if err == nil {
		response, err = http.ReadResponse(c.in, request)
	}
	return response, err
}

func (c *connection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
