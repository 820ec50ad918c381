package e2e

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAWebAppRollsOutOnlyAfterItsMigration(t *testing.T) {
	tr := begin(t)
	tr.run("webapp", tr.kubeconfigWith("webapp"), work("webapp"))
	deploy := func(image, migration string) {
		tr.apply(fmt.Sprintf(`
apiVersion: example.com/v1
kind: WebApp
metadata: {name: shop}
spec: {image: %q, replicas: 2, minAvailable: 1, config: {MIGRATION: %q}}`, image, migration))
	}
	serving := tr.get("pods", "{.items[*].spec.containers[0].image}", "example.com/webapp=shop")

	deploy(image, `test -n "$PASSWORD"`)
	tr.awaitReady("webapp/shop")
	tr.Expect(tr.now("jobs", "{.items[*].status.succeeded}")).To(Equal("1"))
	tr.Expect(tr.now("deployment/shop", "{.status.readyReplicas}")).To(Equal("2"))

	deploy("localhost/absent:1", `test -n "$PASSWORD"`)
	tr.Eventually(tr.condition("webapp/shop", "Ready")).Should(MatchRegexp("^False .*shop-migrate.*(ErrImagePull|ImagePullBackOff)"))
	tr.Eventually(tr.why("webapp/shop")).Should(ContainSubstring("localhost/absent:1"))
	tr.Expect(serving()).To(Equal(image+" "+image), "the old pods serve until the migration has run")

	deploy(nextImage, `test -n "$PASSWORD"`)
	tr.Eventually(serving).Should(Equal(nextImage + " " + nextImage))
	tr.awaitReady("webapp/shop")
}
