package belay_test

import (
	"context"
	"fmt"
	"log"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

func ExampleFinalizerPolicy() {
	scheme := runtime.NewScheme()
	if err := v1.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	drop := func(context.Context, belay.Client, *v1.Database) error { return nil }

	setup := func(mgr ctrl.Manager) error {
		return belay.For[*v1.Database](mgr, "example.com/database").
			OnlyWhere("metadata.labels.example.com/class", "ours").
			Cleanup(belay.Step("DroppingDatabase", drop)).
			Complete()
	}
	manifest, err := belay.FinalizerPolicy("v1", ctrl.Options{Scheme: scheme}, setup)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(regexp.MustCompile(`Mutating\w+`).FindAllString(string(manifest), -1))
	// Output: [MutatingAdmissionPolicy MutatingAdmissionPolicyBinding]
}

func ExampleNewShardManager() {
	options := ctrl.Options{LeaderElectionID: "databases"}
	mgr, err := belay.NewShardManager(ctrl.GetConfigOrDie(), options, belay.Shard{
		Label: "example.com/shard", Name: "eu",
		Kinds: []client.Object{&v1.Database{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(mgr.Start(ctrl.SetupSignalHandler()))
}

// In a ring, a sharder assigns the objects.
func ExampleShard() {
	var options ctrl.Options
	mgr, err := belay.NewShardManager(ctrl.GetConfigOrDie(), options, belay.Shard{
		Ring:  "databases",
		Kinds: []client.Object{&v1.Database{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(mgr.Start(ctrl.SetupSignalHandler()))
}
