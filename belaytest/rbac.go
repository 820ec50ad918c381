package belaytest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Grant gives a [ControlPlane.User] the rights of the first ClusterRole in a file, such as the role.yaml that
// controller-gen writes, and returns once they are in force.
func (cp *ControlPlane) Grant(ctx context.Context, user, clusterRoleFile string) error {
	if err := cp.grant(ctx, user, clusterRoleFile); err != nil {
		return fmt.Errorf("granting %s to %s: %w", clusterRoleFile, user, err)
	}
	return nil
}

// UserWith returns the configuration of a [ControlPlane.User] who has been granted these files' ClusterRoles.
func (cp *ControlPlane) UserWith(t testing.TB, user string, clusterRoleFiles ...string) *rest.Config {
	t.Helper()
	config, err := cp.User(user)
	for _, file := range clusterRoleFiles {
		err = errors.Join(err, cp.Grant(t.Context(), user, file))
	}
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func (cp *ControlPlane) grant(ctx context.Context, user, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var role rbacv1.ClusterRole
	if err := yaml.UnmarshalStrict(text, &role); err != nil {
		return err
	}
	if role.Kind != "ClusterRole" {
		return errors.New("the file must start with a ClusterRole")
	}
	c, err := client.New(cp.Config, client.Options{})
	if err != nil {
		return err
	}

	// The authorizer learns of a role a moment later. A path that only this role allows tells when.
	marker := "/belaytest/" + string(uuid.NewUUID())
	role.ObjectMeta = metav1.ObjectMeta{GenerateName: role.Name + "-"}
	role.Rules = append(role.Rules, rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{marker}})
	if err := c.Create(ctx, &role); err != nil {
		return err
	}
	if err := c.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:                  user,
			NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: marker},
		}}
		err := c.Create(ctx, review)
		return review.Status.Allowed, err
	})
}
