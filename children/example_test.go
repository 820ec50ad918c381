package children_test

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/children"
)

// runOnce calls a function for the owner prod/shop. A ServiceAccount stands in for your kind.
func runOnce(cluster client.Client, f func(context.Context, belay.Client) error) belaytest.Result[*corev1.ServiceAccount] {
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop", UID: "1"}}
	return belaytest.Run(context.Background(), cluster, owner, func(ctx context.Context, c belay.Client, _ *corev1.ServiceAccount) error {
		return f(ctx, c)
	})
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "prod", Name: name} }

func ExampleDeclare() {
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{"COLOUR": "green"}}
	result := runOnce(fake.NewFakeClient(), func(ctx context.Context, c belay.Client) error {
		return children.Declare(ctx, c, config)
	})
	fmt.Println(result.State, config.Namespace, "owned by", metav1.GetControllerOf(config).Name)
	// Output: Ready prod owned by shop
}

func ExampleAwaitReady() {
	web := &appsv1.Deployment{ObjectMeta: named("web")}
	result := runOnce(fake.NewFakeClient(web), func(ctx context.Context, c belay.Client) error {
		return children.AwaitReady(ctx, c, web)
	})
	fmt.Println(result.State, result.Reason)
	// Output: Waiting ObjectNotReady
}

func ExampleRunJob() {
	job := &batchv1.Job{ObjectMeta: named("migrate")}
	job.Spec.Template.Spec = corev1.PodSpec{
		Containers: []corev1.Container{{Name: "migrate", Image: "shop:2"}}, RestartPolicy: corev1.RestartPolicyNever,
	}
	result := runOnce(fake.NewFakeClient(), func(ctx context.Context, c belay.Client) error {
		return children.RunJob(ctx, c, job, "2")
	})
	fmt.Println(result.Message)
	// Output: waiting for jobs.batch/prod/migrate: it has not finished
}

func ExampleFromConfig() {
	child := children.FromConfig(corev1ac.ConfigMap("settings", "prod").WithData(map[string]string{"COLOUR": "green"}))
	result := runOnce(fake.NewFakeClient(), func(ctx context.Context, c belay.Client) error {
		return children.Declare(ctx, c, child)
	})
	fmt.Println(result.State, child.GetName())
	// Output: Ready settings
}

func ExampleCreateOnly() {
	cluster := fake.NewFakeClient()
	for _, generated := range []string{"first", "second"} {
		password := &corev1.Secret{ObjectMeta: named("login"), Data: map[string][]byte{"password": []byte(generated)}}
		runOnce(cluster, func(ctx context.Context, c belay.Client) error {
			return children.Declare(ctx, c, password, children.CreateOnly())
		})
		fmt.Println(string(password.Data["password"]))
	}
	// Output:
	// first
	// first
}

// The Deployment is not made until the Secret that its pods use exists.
func ExampleRollOnChange() {
	login := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "login"}}
	web := &appsv1.Deployment{ObjectMeta: named("web")}
	web.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", EnvFrom: []corev1.EnvFromSource{{SecretRef: login}}}}

	result := runOnce(fake.NewFakeClient(), func(ctx context.Context, c belay.Client) error {
		return children.Declare(ctx, c, web, children.RollOnChange())
	})
	fmt.Println(result.Message)
	// Output: waiting for secrets/prod/login: not found
}

// An immutable ConfigMap cannot be updated. By default that is a stall, and with Replace it is made anew.
func ExampleReplace() {
	cluster := fake.NewClientBuilder().WithInterceptorFuncs(refuseChanges).WithReturnManagedFields().Build()
	declare := func(colour string, options ...children.Option) {
		config := &corev1.ConfigMap{ObjectMeta: named("settings"), Immutable: ptr.To(true), Data: map[string]string{"COLOUR": colour}}
		result := runOnce(cluster, func(ctx context.Context, c belay.Client) error { return children.Declare(ctx, c, config, options...) })
		fmt.Println(result.Reason, result.Events)
	}
	declare("green")
	declare("blue")
	declare("blue", children.Replace())
	// Output:
	// Reconciled []
	// ImmutableField []
	// Reconciled [Normal Deleted: deleted configmaps/prod/settings: data cannot be changed, so it is made anew]
}

// refuseChanges has a fake client treat ConfigMaps as the API server treats immutable ones.
var refuseChanges = interceptor.Funcs{
	Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
		if c.Get(ctx, client.ObjectKeyFromObject(obj), &corev1.ConfigMap{}) == nil {
			return apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, obj.GetName(), field.ErrorList{field.Forbidden(field.NewPath("data"), "it is immutable")})
		}
		return c.Patch(ctx, obj, patch, opts...)
	},
	Create: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.CreateOption) error {
		return c.Create(ctx, obj) // its dry runs do not notice that a name is taken
	},
}

func ExampleAdopt() {
	cluster := fake.NewFakeClient(&corev1.ConfigMap{ObjectMeta: named("settings")}) // someone made it by hand
	for _, options := range [][]children.Option{nil, {children.Adopt()}} {
		result := runOnce(cluster, func(ctx context.Context, c belay.Client) error {
			return children.Declare(ctx, c, &corev1.ConfigMap{ObjectMeta: named("settings")}, options...)
		})
		fmt.Println(result.State, result.Reason)
	}
	// Output:
	// Stalled OwnedByOther
	// Ready Reconciled
}

// By default a claim outlives its owner, so it has no owner reference.
func ExampleDisposable() {
	data, scratch := &corev1.PersistentVolumeClaim{ObjectMeta: named("data")}, &corev1.PersistentVolumeClaim{ObjectMeta: named("scratch")}
	result := runOnce(fake.NewFakeClient(), func(ctx context.Context, c belay.Client) error {
		return errors.Join(children.Declare(ctx, c, data), children.Declare(ctx, c, scratch, children.Disposable()))
	})
	fmt.Println(result.State, len(data.OwnerReferences), len(scratch.OwnerReferences))
	// Output: Ready 0 1
}

func ExampleSet() {
	set := children.Set{Manager: "installer", Label: "example.com/installed-by", Value: "shop"}
	config := &corev1.ConfigMap{ObjectMeta: named("settings")}
	result := runOnce(fake.NewFakeClient(), func(ctx context.Context, c belay.Client) error {
		return set.Apply(ctx, c, config)
	})
	fmt.Println(result.State, config.Labels[set.Label], len(config.OwnerReferences))
	// Output: Ready shop 0
}

func ExampleChange() {
	set := children.Set{Manager: "installer", Label: "example.com/installed-by", Value: "shop"}
	result := runOnce(fake.NewFakeClient(), func(ctx context.Context, c belay.Client) error {
		change, err := set.Plan(ctx, c, &corev1.ConfigMap{ObjectMeta: named("settings")})
		if err != nil {
			return err
		}
		fmt.Println("needed:", change.Needed())
		return change.Apply(ctx)
	})
	fmt.Println(result.State)
	// Output:
	// needed: true
	// Ready
}

// Options combine. This takes over a password that someone made by hand, and keeps its value.
func ExampleOption() {
	login := func(password string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: named("login"), Data: map[string][]byte{"password": []byte(password)}}
	}
	secret := login("generated")
	result := runOnce(fake.NewFakeClient(login("by hand")), func(ctx context.Context, c belay.Client) error {
		return children.Declare(ctx, c, secret, children.Adopt(), children.CreateOnly())
	})
	fmt.Println(result.State, string(secret.Data["password"]))
	// Output: Ready by hand
}
