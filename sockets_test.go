package belay_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/belay-k8s/belay"
)

func TestAWriteUnderWayOutlastsTheEndOfItsConnection(t *testing.T) {
	g := NewWithT(t)
	life, end := context.WithCancel(t.Context())
	defer end()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		end()
		select {
		case <-req.Context().Done():
		case <-time.After(100 * time.Millisecond):
			w.WriteHeader(http.StatusCreated)
		}
	}))
	defer server.Close()
	connection, err := belay.Connect(life, &rest.Config{Host: server.URL})
	g.Expect(err).NotTo(HaveOccurred())
	_, client := connection.REST()
	post := func() (int, error) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, nil)
		g.Expect(err).NotTo(HaveOccurred())
		res, err := client.Do(req)
		if err != nil {
			return 0, err
		}
		return res.StatusCode, res.Body.Close()
	}
	g.Expect(post()).To(Equal(http.StatusCreated))
	g.Eventually(func() error { _, err := post(); return err }, time.Minute).Should(MatchError(context.Canceled))
}
