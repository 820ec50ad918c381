package belaytest_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

const crds, role = "../examples/database/config/crd", "../examples/database/config/rbac/role.yaml"

// setupDatabases stands for your controller's SetupWithManager.
func setupDatabases(mgr ctrl.Manager) error {
	return belay.For[*v1.Database](mgr, "example.com/database").Reconcile(needLogin).Complete()
}

func needLogin(ctx context.Context, c belay.Client, db *v1.Database) error {
	return c.Need(ctx, db.LoginKey(), &corev1.Secret{})
}

func newDatabase(namespace string) *v1.Database {
	return &v1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop"}, Spec: v1.DatabaseSpec{Login: "login"}}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// exampleT stands for a test's t, which an example lacks. It prints the first lines of a failure, and the summary of a search.
type exampleT struct {
	testing.TB
	cleanups []func()
}

func (*exampleT) Helper()                           {}
func (*exampleT) Context() context.Context          { return context.Background() }
func (t *exampleT) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
func (t *exampleT) Fatal(args ...any)               { t.Errorf("%s", fmt.Sprint(args...)) }
func (t *exampleT) Fatalf(text string, args ...any) { t.Errorf(text, args...) }

func (*exampleT) Errorf(text string, args ...any) {
	failure, _, _ := strings.Cut(fmt.Sprintf(text, args...), "\ntimeline:")
	fmt.Println(failure)
}

func (*exampleT) Logf(text string, args ...any) {
	var runs, failed int
	var took string
	if _, err := fmt.Sscanf(fmt.Sprintf(text, args...), "%d runs in %s of %d in a full search; %d failed", &runs, &took, new(int), &failed); err == nil {
		fmt.Printf("%d runs, %d failed\n", runs, failed)
	}
}

func (t *exampleT) end() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}

// create makes an object as an administrator, and returns the client.
func (t *exampleT) create(obj client.Object) client.Client {
	c := must(client.New(cp.Config, client.Options{}))
	if err := c.Create(t.Context(), obj); err != nil {
		t.Fatal(err)
	}
	return c
}

// runJob creates a Job, and returns how it ends.
func (t *exampleT) runJob(image string) batchv1.JobConditionType {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: cp.Namespace(t), Name: "job"}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "job", Image: image}}}
	c := t.create(job)
	if err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(job), job)
		return len(job.Status.Conditions) > 0, err
	}); err != nil {
		log.Panic(err)
	}
	return job.Status.Conditions[len(job.Status.Conditions)-1].Type
}
