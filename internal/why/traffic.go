package why

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/status"
)

var workloads = []groupResource{deployments, statefulSets, daemonSets}

func (e *Explainer) service(ctx context.Context, f *Finding) {
	if !f.State.well() {
		if said := e.warned(ctx, f.obj); said != "" {
			f.say("%s: %s", f.Message, said)
		}
		f.advise("%s", cmp.Or(remedyFor(f.Message), "check that the cluster has a load balancer controller, and read its log; without one, use the type NodePort"))
	}
	switch selector := labels.Set(texts(f.obj.Part("spec.selector"))); {
	case f.obj.Text("spec.type") == "ExternalName":
		f.State = Exists
	case len(selector) == 0:
		e.serviceWithoutSelector(ctx, f)
	default:
		e.serviceWithSelector(ctx, f, selector)
	}
}

func (e *Explainer) serviceWithoutSelector(ctx context.Context, f *Finding) {
	all, known := e.matching(ctx, endpointSlices, f.obj.namespace(), labels.Set{"kubernetes.io/service-name": f.name.Key.Name})
	if !known && f.State.well() {
		f.unsure("it has no selector, and its EndpointSlices could not be read")
	} else if f.State.well() && !slices.ContainsFunc(all, func(slice *object) bool { return len(slice.Items("endpoints")) > 0 }) {
		f.fault("it has no selector and no endpoints")
		f.advise("give it a selector, or create an EndpointSlice for it")
		f.spare = true
	}
}

func (e *Explainer) serviceWithSelector(ctx context.Context, f *Finding, selector labels.Set) {
	all, known := e.matching(ctx, pods, f.obj.namespace(), selector)
	all = slices.DeleteFunc(all, hasEnded)
	serving := slices.DeleteFunc(slices.Clone(all), func(pod *object) bool {
		return pod.meta.GetDeletionTimestamp() != nil || pod.Condition("Ready", "True") == nil && f.obj.At("spec.publishNotReadyAddresses") != true
	})
	switch {
	case !known && f.State.well():
		f.unsure("its pods could not be read")
	case !known:
	case len(serving) > 0:
		f.checkTargetPorts(serving)
		if len(serving) < len(all) {
			f.note("%d of its %d pods are ready", len(serving), len(all))
		}
	case len(all) > 0:
		f.fault("no pod behind it is ready: it selects %s", count(len(all), "pod"))
		e.follow(ctx, f, namesOf(all)...)
	default:
		e.serviceWithoutPods(ctx, f, selector)
	}
}

// checkTargetPorts finds a port that the pods do not have. They need to declare only those that are named.
func (f *Finding) checkTargetPorts(serving []*object) {
	var declared []any
	for _, pod := range serving {
		for _, c := range slices.Concat(pod.Items("spec.containers"), pod.Items("spec.initContainers")) {
			for _, port := range c.Items("ports") {
				declared = append(declared, port["name"], port["containerPort"])
			}
		}
	}
	ports := f.obj.Items("spec.ports")
	lacking := slices.DeleteFunc(slices.Clone(ports), func(port health.Content) bool { return slices.Contains(declared, port["targetPort"]) })
	for _, port := range lacking {
		switch name := port.Text("targetPort"); {
		case name != "" && len(lacking) == len(ports) && f.State.well():
			f.fault("none of its pods has a port named %s", name)
			f.advise("correct its targetPort, or give the container's port that name")
		case name != "" || len(declared) > 0:
			f.note("its pods declare no port %v; if nothing listens there, correct the targetPort", port["targetPort"])
		}
	}
}

// serviceWithoutPods looks for the workload that should have pods for a Service, and then for the one that its author meant.
func (e *Explainer) serviceWithoutPods(ctx context.Context, f *Finding, selector labels.Set) {
	f.fault("no pod matches its selector %s", selector)
	f.advise("correct the selector, or deploy what it should select")
	var candidates []*object
	for _, resource := range workloads {
		all, _ := e.all(ctx, resource, f.obj.namespace())
		candidates = append(candidates, all...)
	}
	var rests *object
	for _, w := range candidates {
		if hasLabels(w.Part("spec.template.metadata.labels"), selector) && !e.follow(ctx, f, w.name) {
			rests = w
		}
	}
	if f.explained() {
		return
	}
	if rests != nil {
		cause := f.blame(rests, "it is scaled to zero")
		cause.advise("if it should run: kubectl scale %s --replicas=1", target(rests.name))
		if rests.name.Resource == daemonSets {
			cause.say("it has no node to run on")
			cause.advise("label a node for it, or correct its nodeSelector")
		}
		cause.idle, f.idle = true, true
		return
	}
	// Operators keep Services for roles that no pod has just now, and charts make headless ones for what may not be installed.
	f.spare = len(f.obj.meta.GetOwnerReferences()) > 0 || f.obj.Text("spec.clusterIP") == "None"
	f.nearMiss(selector, append(candidates, e.sample(ctx, pods, f.obj.namespace())...))
}

// nearMiss finds the workload or pod whose labels differ from a selector in one place.
func (f *Finding) nearMiss(selector labels.Set, candidates []*object) {
	var best string
	var bestScore int
	inUse := map[string]bool{}
	for _, c := range candidates {
		have := labelsOf(c)
		if c.name.Resource != pods {
			have = texts(c.Part("spec.template.metadata.labels"))
		}
		wrong := slices.DeleteFunc(slices.Collect(maps.Keys(selector)), func(key string) bool { return have[key] == selector[key] })
		if len(wrong) != 1 {
			continue
		}
		key, score, said := wrong[0], len(selector)-1, "has no label "+wrong[0]
		if have.Has(key) {
			inUse[key+"="+have[key]], said = true, "has "+key+"="+have[key]
		}
		for _, k := range slices.Sorted(maps.Keys(have)) {
			if v := have[k]; k == key && nearest(selector[key], []string{v}) != "" || !have.Has(key) && v == selector[key] && !selector.Has(k) {
				score, said = len(selector)+1, "has "+k+"="+v
			}
		}
		if score > bestScore {
			best, bestScore = c.name.String()+" "+said, score
		}
	}
	if best != "" {
		f.say("%s; %s", f.Message, best)
		f.advise("correct the selector, or the labels of the pods: kubectl edit %s", target(f.name))
	} else if len(inUse) > 0 {
		f.note("the pods here have %s", status.Few(slices.Sorted(maps.Keys(inUse)), maxShown, ", "))
	}
}

// followService links f to a Service that it sends requests to, if that has nothing to answer them on the port, a name or a number.
func (e *Explainer) followService(ctx context.Context, f *Finding, name status.Ref, port any) bool {
	service := e.explain(ctx, name)
	switch {
	case service.obj != nil && port != nil && service.obj.Text("spec.type") != "ExternalName" &&
		!slices.ContainsFunc(service.obj.Items("spec.ports"), func(p health.Content) bool { return p["port"] == port || p["name"] == port }):
		f.blame(service.obj, "it has no port %v", port).advise("add that port, or correct it in %s", f.name)
	case service.troubled() && !strings.HasPrefix(service.Message, "its load balancer"): // which a client inside the cluster does not need
		f.link(service, false)
	default:
		return false
	}
	return true
}

func (e *Explainer) ingress(ctx context.Context, f *Finding) {
	backends := []health.Content{f.obj.Part("spec.defaultBackend.service")}
	for _, rule := range f.obj.Items("spec.rules") {
		for _, path := range rule.Items("http.paths") {
			backends = append(backends, path.Part("backend.service"))
		}
	}
	for _, backend := range backends {
		port := cmp.Or(backend.At("port.number"), backend.At("port.name"))
		// The AWS controller takes this port to mean that the name is of an action, and not of a Service.
		if backend != nil && port != "use-annotation" && e.followService(ctx, f, f.obj.beside(services, backend.Text("name")), port) {
			f.fault("the Service %s behind it cannot answer", backend.Text("name"))
		}
	}
	for _, tls := range f.obj.Items("spec.tls") {
		if name := tls.Text("secretName"); name != "" && e.follow(ctx, f, f.obj.beside(secrets, name)) && f.State.well() {
			f.fault("it has no certificate")
		}
	}
	f.idle = f.explained() && !slices.ContainsFunc(f.links, func(l link) bool { return !l.to.idle })
	switch class := ref(ingressClasses, "", f.obj.Text("spec.ingressClassName")); {
	case len(f.obj.Items("status.loadBalancer.ingress")) > 0:
		if f.State.well() {
			f.State = Ready
		}
	case class.Key.Name != "" && e.follow(ctx, f, class):
		if f.idle = false; f.State.well() {
			f.fault("no controller has taken it")
		}
	case f.State.well(): // some controllers never publish an address
		said := e.warned(ctx, f.obj)
		if f.unsure("its backends answer, but no ingress controller has given it an address"); said != "" {
			f.Unsure = false
			f.fault("it has no address: %s", said)
		}
		f.advise("check that an ingress controller serves its class, and read that controller's log: kubectl get ingressclasses")
	}
}

func serviceIn(part health.Content) (status.Ref, any) {
	return ref(services, part.Text("namespace"), part.Text("name")), part.At("port")
}

func (e *Explainer) apiService(ctx context.Context, f *Finding) {
	if f.State = Ready; f.obj.Condition("Available", "True") != nil {
		return
	}
	f.take(health.Of(f.obj.Content, f.obj.resource.groupKind()))
	f.advise("check that the API server can reach its pods; if it has been uninstalled: kubectl delete %s", target(f.name))
	if name, port := serviceIn(f.obj.Part("spec.service")); name.Key.Name != "" {
		e.followServer(ctx, f, name, port)
	}
}

// followServer links a webhook or an API service to its Service. If that is gone, the registration is what has been left behind.
func (e *Explainer) followServer(ctx context.Context, f *Finding, name status.Ref, port any) bool {
	if !e.absent(ctx, name) {
		return e.followService(ctx, f, name, port)
	}
	f.fault("its Service %s does not exist", name.Key)
	f.advise("install again what served it; if that was removed on purpose: kubectl delete %s", target(f.name))
	return true
}

func (e *Explainer) webhooks(ctx context.Context, f *Finding) {
	for _, hook := range f.obj.Items("webhooks") {
		name, port := serviceIn(hook.Part("clientConfig.service"))
		switch {
		case name.Key.Name == "" || !f.State.well():
		case hook["failurePolicy"] == "Ignore":
			if e.explain(ctx, name).troubled() {
				f.note("the webhook %s is down, and is passed over", hook.Text("name"))
			}
		case e.followServer(ctx, f, name, port):
			f.fault("the webhook %s is down, so the requests that it checks are refused%s", hook.Text("name"), joinIf(f.Message != "", ": ", f.Message))
		}
	}
}

var (
	failedWebhook = pattern(`(?:failed calling webhook \\?"([^"\\]+)|conversion webhook for )`)
	beforeCause   = pattern(`^.*": `)
	webhookURL    = pattern(`https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b`)
	exceededQuota = pattern(`exceeded quota: ([a-z0-9.-]+), (requested: \S+, used: \S+, limited: [^\s;"]+)`)
)

// followRefusal links f to the quota, webhook or API service that an error of the API server's is about.
func (e *Explainer) followRefusal(ctx context.Context, f *Finding, said string) (found bool) {
	if m := exceededQuota().FindStringSubmatch(said); m != nil && f.name.Key.Namespace != "" {
		if quota, err := e.get(ctx, f.obj.beside(quotas, m[1])); err == nil {
			f.blame(quota, "it has no room left (%s)", m[2]).adviseOnQuota()
			return true
		}
		f.advise("free some of the quota %s, or have it raised", m[1])
	}
	if m := failedWebhook().FindStringSubmatch(said); m != nil {
		e.followWebhook(ctx, f, m[1], said)
		return true
	}
	for _, gv := range e.down {
		if strings.Contains(said, gv.Group) {
			found = e.follow(ctx, f, ref(apiServices, "", gv.Version+"."+gv.Group)) || found
		}
	}
	return found
}

// wouldServe reports whether a workload, which has no pod that is ready, is the one behind a webhook.
func (e *Explainer) wouldServe(ctx context.Context, workload *object, hook health.Content) bool {
	name, _ := serviceIn(hook.Part("clientConfig.service"))
	if name.Key.Name == "" || name.Key.Namespace != workload.namespace() || workload.Number("status.readyReplicas", workload.Number("status.numberReady", 0)) > 0 {
		return false
	}
	service, err := e.get(ctx, name)
	return err == nil && len(service.Part("spec.selector")) > 0 && hasLabels(workload.Part("spec.template.metadata.labels"), texts(service.Part("spec.selector")))
}

func (e *Explainer) followWebhook(ctx context.Context, f *Finding, hook, said string) {
	remedy := "check that the API server can reach the webhook's pods, through any firewall or NetworkPolicy; if it has just recovered, wait for the next try"
	if strings.Contains(said, "x509") {
		remedy = "renew the webhook's certificate, or correct its caBundle"
	}
	for _, resource := range []groupResource{mutatingHooks, validatingHooks} {
		all, _ := e.all(ctx, resource, "")
		for _, config := range all {
			i := slices.IndexFunc(config.Items("webhooks"), func(h health.Content) bool { return h["name"] == hook })
			switch {
			case i < 0:
				continue
			case e.wouldServe(ctx, f.obj, config.Items("webhooks")[i]):
				f.blame(config, "the webhook %s is down, and so refuses the very pods that would serve it", hook).
					advise("exempt those pods with a namespaceSelector, or set failurePolicy to Ignore until they run: kubectl edit %s", target(config.name))
			case !e.follow(ctx, f, config.name):
				f.blame(config, "calls to the webhook %s have failed: %s", hook, beforeCause().ReplaceAllString(said, "")).advise("%s", remedy)
			}
			return
		}
	}
	if m := webhookURL().FindStringSubmatch(said); m == nil || !e.followService(ctx, f, ref(services, m[2], m[1]), nil) {
		f.advise("%s", remedy)
	}
}
