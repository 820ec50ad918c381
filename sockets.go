package belay

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// writeGrace is how long sockets stay open for writes whose callers still wait. The API server leaves some requests
// half done if their socket closes: an eviction has then used up its disruption budget, and deleted nothing.
const writeGrace = 3 * time.Second

// closeSocketsAfter makes a config's sockets close when life ends. client-go would keep them.
func closeSocketsAfter(life context.Context, config *rest.Config) {
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	sockets := connrotation.NewDialer(dial)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := sockets.DialContext(ctx, network, address)
		if err == nil && life.Err() != nil { // a watch that has yet to stop may dial again
			_ = socket.Close()
			return nil, life.Err()
		}
		return socket, err
	}
	var writes atomic.Int64
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &writeCounter{next, &writes} })
	context.AfterFunc(life, func() {
		ended := func(context.Context) (bool, error) { return writes.Load() == 0, nil }
		_ = wait.PollUntilContextTimeout(context.WithoutCancel(life), 10*time.Millisecond, writeGrace, true, ended)
		sockets.CloseAll()
	})
}

type writeCounter struct {
	next     http.RoundTripper
	underWay *atomic.Int64
}

func (c *writeCounter) WrappedRoundTripper() http.RoundTripper { return c.next }

func (c *writeCounter) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		c.underWay.Add(1)
		defer c.underWay.Add(-1)
	}
	return c.next.RoundTrip(req)
}
