package why

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

var lacksSecret = readyNode + deployment("web", "containers: [{name: c, envFrom: [{secretRef: {name: db}}]}]", waiting("CreateContainerConfigError", `secret "db" not found`))

func TestTheAnswerComesFirstAndSiblingsAreFolded(t *testing.T) {
	NewWithT(t).Expect(newFixture(t, lacksSecret).why(t, "Deployment/web", 0)).To(Equal(`cause:    secrets/w/db does not exist
holds up: deployments.apps/w/web, 3 pods
next:     create it, or correct its name in deployments.apps/w/web

deployments.apps/w/web  not ready
│  0 of 3 pods are available
└─ pods/w/web-x-a and 2 more  not ready for 60m
   │  container c cannot start: secret "db" not found
   └─ secrets/w/db  not found
`))
}

// The fields and their meaning are those of the first release, so the reader here knows no others.
func TestJSONKeepsEveryObjectAndTheReleasedFields(t *testing.T) {
	type node struct {
		Object, State, Message, Advice string
		Repeated                       bool
		Causes                         []node
	}
	g := NewWithT(t)
	text, err := json.Marshal(newFixture(t, lacksSecret).answer(t, "Deployment/web"))
	var top node
	g.Expect(err, json.Unmarshal(text, &top)).To(Succeed())
	g.Expect(top).To(And(HaveField("Object", "deployments.apps/w/web"), HaveField("State", "NotReady"), HaveField("Advice", ""), HaveField("Causes", HaveLen(1))))
	g.Expect(top.Causes[0].Causes).To(HaveExactElements(
		HaveField("Causes", ConsistOf(node{Object: "secrets/w/db", State: "NotFound", Advice: "create it, or correct its name in deployments.apps/w/web"})),
		HaveField("Causes", ConsistOf(node{Object: "secrets/w/db", State: "NotFound", Repeated: true})),
		HaveField("Advice", "")))
}

func TestJSONKeepsADeploymentsReason(t *testing.T) {
	f := newFixture(t, deploymentWith("web", plainPod, conditions(condition("Available", "False", "MinimumReplicasUnavailable", ""))))
	NewWithT(t).Expect(json.Marshal(f.answer(t, "Deployment/web").alone())).To(ContainSubstring(`"reason":"MinimumReplicasUnavailable"`))
}

func TestLogsAreReadWherePermittedAndStayText(t *testing.T) {
	g, f := NewWithT(t), newFixture(t, everyday)
	g.Expect(f.why(t, "Job/migrate", 0)).To(HaveSuffix("log: applying 0042\n      log: \\x1b[31mcolumn exists\n"))
	g.Expect(json.Marshal(f.answer(t, "Job/migrate"))).NotTo(ContainSubstring("0042"))
	f.forbidden = []string{"logs"}
	g.Expect(f.why(t, "Job/migrate", 0)).To(And(ContainSubstring("exit code 3"), Not(ContainSubstring("0042")), HaveSuffix("could not read logs: you may not get them\n")))
}

func TestWithoutTheRightToReadSecretsItTakesTheKubeletsWord(t *testing.T) {
	f := newFixture(t, lacksSecret)
	f.forbidden = []string{"secrets", "nodes", "events"}
	NewWithT(t).Expect(f.why(t, "Deployment/web", 0)).To(HavePrefix("cause:    secrets/w/db does not exist\n"))
}

func TestWhereItCannotTellItSaysSo(t *testing.T) {
	g, f := NewWithT(t), newFixture(t, service("web", "web")+"Widget/none {}\nWidget/odd {status: {phase: Purple}}")
	f.forbidden = []string{"pods"}
	for _, about := range []string{"Widget/none", "Widget/odd", "Service/web"} {
		g.Expect(f.why(t, about, 0)).To(ContainSubstring("cannot tell whether it works"))
		g.Expect(f.answer(t, about).Works()).To(BeFalse())
	}
}

func TestAReadyObjectWithAFailingPartSaysBoth(t *testing.T) {
	f := newFixture(t, "Widget/a {status: {"+conditions(condition("Ready", "True", "", ""))+", shards: [{phase: Failed, message: no disk}]}}")
	NewWithT(t).Expect(f.why(t, "Widget/a", 0)).To(HavePrefix("widgets.example.com/w/a  exists; cannot tell whether it works\n   its status reads as ready, but status.shards.phase is Failed: no disk\n"))
}

func TestAConditionOfAnEarlierSpecIsNoVerdict(t *testing.T) {
	f := newFixture(t, "Widget/a {metadata: {generation: 2}, status: {observedGeneration: 2, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}}")
	NewWithT(t).Expect(f.why(t, "Widget/a", 0)).To(ContainSubstring("has not seen generation 2; the status is of generation 1"))
}

func TestAnEditedObjectIsNotCalledUnseen(t *testing.T) {
	f := newFixture(t, "HTTPRoute/a {metadata: {generation: 2}, status: {parents: [{conditions: [{type: Accepted, status: 'True', observedGeneration: 1}]}]}}")
	NewWithT(t).Expect(f.why(t, "HTTPRoute/a", 0)).To(ContainSubstring("its controller has not seen generation 2\n"))
}

func TestAnApplicationIsAsHealthyAsArgoCDSays(t *testing.T) {
	f := newFixture(t, "Application/a {status: {health: {status: Healthy}, sync: {status: Synced}, resources: [{status: OutOfSync}]}}")
	NewWithT(t).Expect(f.answer(t, "Application/a").Works()).To(BeTrue())
}

func TestAWorkloadIsNotReadyBetweenCrashes(t *testing.T) {
	up := func(since string, exitCode int) string {
		return fmt.Sprintf("%s, containerStatuses: [{name: c, ready: true, restartCount: 4, state: {running: {startedAt: %q}}, "+
			"lastState: {terminated: {exitCode: %d, startedAt: '2026-01-01T10:00:00Z', finishedAt: '2026-01-01T10:02:00Z'}}}]", runs, since, exitCode)
	}
	ask := func(state string) Answer {
		return newFixture(t, readyNode+deploymentWith("web", plainPod, "replicas: 3, updatedReplicas: 3, availableReplicas: 3")+
			pod("web-x-a < ReplicaSet/web-x", "web", plainPod, state)+pod("stranger", "web", plainPod, crashing("exitCode: 9"))).answer(t, "Deployment/web")
	}
	g := NewWithT(t)
	g.Expect(ask(up(aMinuteAgo, 1)).Summary()).To(Equal("pods/w/web-x-a: container c ended with exit code 1 (4 restarts)"))
	g.Expect(ask(up(aMinuteAgo, 0)).Works()).To(BeFalse(), "a program that a probe has stopped may end cleanly")
	g.Expect(ask(up(anHourAgo, 1)).Works()).To(BeTrue())
}

func TestALongMessageIsPrintedOnce(t *testing.T) {
	g := NewWithT(t)
	f := newFixture(t, readyNode+refusedDeployment("web", plainPod, "violates PodSecurity: "+strings.Repeat("word ", 25)+"middle "+strings.Repeat("word ", 40)))
	g.Expect(strings.Count(f.why(t, "Deployment/web", 0), "middle")).To(Equal(1))
	const end = "the server has nothing of the kind that was asked for"
	f = newFixture(t, "Widget/a {status: {"+notReady("Failed", "cannot scale: "+end)+"}}"+warned("Widget/a", "Other", "in other words: "+end))
	g.Expect(strings.Count(f.why(t, "Widget/a", 0), end)).To(Equal(1))
}

func TestStuckListsAnObjectUnderEachOfItsCauses(t *testing.T) {
	survey, text := newFixture(t, readyNode+
		deployment("web", "containers: [{name: c, envFrom: [{secretRef: {name: db}}, {configMapRef: {name: env}}]}]", waiting("CreateContainerConfigError", `secret "db" not found`))+
		"Pod/new < ReplicaSet/web-x {metadata: {creationTimestamp: '"+aMinuteAgo+"', labels: {app: web}}, spec: {nodeName: n1, "+plainPod+"}, status: {"+creating+"}}").stuck(t)
	under := func(cause string) OmegaMatcher {
		return And(HaveField("Cause.Object", cause), HaveField("Objects", And(HaveLen(5), ContainElement(HaveField("Object", "deployments.apps/w/web")))))
	}
	NewWithT(t).Expect(survey.Groups).To(ConsistOf(under("configmaps/w/env"), under("secrets/w/db")), text)
}

func TestStuckKeepsCausesApartAndPutsTheWorstFirst(t *testing.T) {
	survey, text := newFixture(t, readyNode+everyday+"Node/n2 {status: {"+notReady("KubeletNotReady", "PLEG is not healthy")+"}}").stuck(t)
	var causes []string
	for _, group := range survey.Groups {
		causes = append(causes, group.Cause.Object)
	}
	NewWithT(t).Expect(causes).To(Equal(strings.Fields(`nodes/n2 pods/w/probe-x-a pods/w/oom-x-a pods/w/pull-x-a resourcequotas/w/q serviceaccounts/w/missing
		pods/w/db-1 pods/w/migrate-a storageclasses.storage.k8s.io/fast deployments.apps/w/gone pods/w/user
		configmaps/w/app-config configmaps/w/app-env pods/w/big services/w/typo`)), text)
}

func TestAHealthyClusterHasNothingStuck(t *testing.T) {
	const young = "metadata: {creationTimestamp: '" + aMinuteAgo + "', labels: {app: db}}"
	failed := conditions(condition("Failed", "True", "BackoffLimitExceeded", ""))
	_, text := newFixture(t, readyNode+deployment("web", plainPod, runs)+service("web", "web")+service("idle", "idle")+
		pod("evicted < ReplicaSet/web-x", "web", plainPod, "phase: Failed, reason: Evicted")+
		pod("old-a < Job/old", "old", plainPod, "phase: Failed")+pod("long-a < Job/long", "long", plainPod, runs)+pod("long-b < Job/long", "long", plainPod, "phase: Failed")+`
	Deployment/idle {spec: {`+workloadSpec("idle", 0, plainPod)+`}, status: {observedGeneration: 1}}
	Ingress/idle {spec: {defaultBackend: {service: {name: idle, port: {number: 80}}}}}
	StatefulSet/db {spec: {`+workloadSpec("db", 1, plainPod)+`}, status: {observedGeneration: 1, replicas: 1}}
	Pod/db-0 < StatefulSet/db {`+young+`, spec: {nodeName: n1, `+plainPod+`}, status: {`+creating+`}}
	Service/replicas < Widget/ok {spec: {selector: {role: replica}}}
	CronJob/nightly {}
	Job/old < CronJob/nightly {spec: {`+workloadSpec("old", 1, plainPod)+`}, status: {`+failed+`}}
	Job/new < CronJob/nightly {`+young+`, status: {`+conditions(condition("Complete", "True", "", ""))+`}}
	Job/long {spec: {`+workloadSpec("long", 1, plainPod)+`}}
	Job/queued {spec: {suspend: true}}
	ResourceQuota/none {status: {hard: {services.loadbalancers: '0'}}}
	PodDisruptionBudget/one {spec: {selector: {matchLabels: {app: web}}}, status: {expectedPods: 3, currentHealthy: 3, desiredHealthy: 3}}
	StorageClass/late {volumeBindingMode: WaitForFirstConsumer}
	PersistentVolumeClaim/unused {spec: {storageClassName: late}}
	HorizontalPodAutoscaler/off {status: {`+conditions(condition("ScalingActive", "False", "ScalingDisabled", ""))+`}}
	Widget/ok {status: {phase: Installed}}
	Widget/config {}
	Widget/zero {spec: {replicas: 0}, status: {`+conditions(condition("Available", "False", "", "no minimum availability"))+`}}
	Kustomization/suspended {spec: {suspend: true}, status: {observedGeneration: -1}}
	Certificate/web {status: {`+conditions(condition("Ready", "True", "", ""))+`}}
	CertificateRequest/web-0 < Certificate/web {status: {`+notReady("Failed", "order is invalid")+`}}
	Application/manual {status: {health: {status: Healthy}, sync: {status: OutOfSync}}}
	Application/recovered {status: {health: {status: Healthy}, sync: {status: Synced}, operationState: {phase: Failed}}}`).stuck(t)
	NewWithT(t).Expect(text).To(Equal("Nothing is stuck.\n"))
}

func TestTextFitsTheTerminalAndCommandsStayWhole(t *testing.T) {
	g, f := NewWithT(t), newFixture(t, everyday)
	text := f.why(t, "Service/probe", 60)
	g.Expect(text).To(ContainSubstring(" kubectl logs -n w probe-x-a -c c\n"))
	for line := range strings.Lines(text) {
		g.Expect(utf8.RuneCountInString(line)).To(BeNumerically("<=", 61), text)
	}
	g.Expect(target(ref(pods, "w", "a;b'"))).To(Equal(`-n w 'pods/a;b'\'''`))
}

func TestGistKeepsWhatMatters(t *testing.T) {
	g := NewWithT(t)
	g.Expect(gist("cannot sync: "+strings.Repeat("while calling the next layer: ", 30)+"disk is full", 100)).To(And(HavePrefix("cannot sync"), HaveSuffix("disk is full")))
	g.Expect(gist(strings.Repeat("a unchanged; ", 30)+"b is invalid; "+strings.Repeat("c unchanged; ", 30), 100)).To(Equal("... b is invalid ..."))
	rapid.Check(t, func(t *rapid.T) {
		message := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"; ", " ", "é", "error", strings.Repeat("x", 200)}), 0, 200).Draw(t, "parts"), "")
		if short := gist(message, maxMessage); utf8.RuneCountInString(short) > maxMessage || !utf8.ValidString(short) {
			t.Fatalf("gist gave %q", short)
		}
	})
}

// An operator's status may hold anything, and none of it may end the program or reach the terminal as a command.
func TestAnyContentGetsAnAnswer(t *testing.T) {
	fields := rapid.SampledFrom(strings.Fields("conditions type status message reason phase state name kind namespace apiVersion apiGroup group secretRef dependsOn sourceRef observedGeneration health resources parents"))
	texts := rapid.SampledFrom([]any{"Ready", "False", "True", "Failed", "Stalled", "Progress", "a", "w", "Widget", "Secret", "\x1b[2J\n", `widget "a" not found`, int64(2), true, nil})
	var value func(depth int) *rapid.Generator[any]
	value = func(depth int) *rapid.Generator[any] {
		if depth == 0 {
			return texts
		}
		inner := value(depth - 1)
		return rapid.OneOf(texts, rapid.MapOfN(fields, inner, 0, 6).AsAny(), rapid.SliceOfN(inner, 0, 3).AsAny())
	}
	rapid.Check(t, func(rt *rapid.T) {
		f := newFixture(t, "Widget/a {}\nApplication/a {}")
		for _, obj := range f.objects[1:] {
			obj.Content["spec"], obj.Content["status"] = rapid.MapOf(fields, value(2)).Draw(rt, "spec"), rapid.MapOf(fields, value(3)).Draw(rt, "status")
		}
		if _, text := f.stuck(t); strings.Contains(text+f.why(t, "Widget/a", 40)+f.why(t, "Application/a", 0), "\x1b") {
			rt.Fatal("a control character was printed")
		}
	})
}
