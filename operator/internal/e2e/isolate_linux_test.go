package e2e

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// cgroupVariable names the cgroup that holds all of the run, under the one in which it was started.
	cgroupVariable = "BELAY_E2E_CGROUP"
	nodeVariable   = "BELAY_E2E_NODE"
	nodeNamespaces = syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWCGROUP
)

// cgroups returns this process's place in each hierarchy of cgroup v1, by the hierarchy's name.
func cgroups() (map[string]string, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	places := map[string]string{}
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if fields[1] != "" {
			places[fields[1]] = filepath.Join(mountPoint(fields[1]), fields[2])
		}
	}
	if places["memory"] == "" {
		return nil, errors.New("our own nodes need cgroup v1")
	}
	return places, nil
}

func mountPoint(hierarchy string) string {
	return filepath.Join(cgroupRoot, strings.TrimPrefix(hierarchy, "name="))
}

// again returns a command that runs this program in new namespaces.
func again(role string, namespaces uintptr, env ...string) *exec.Cmd {
	cmd := command(append([]string{"/proc/self/exe"}, os.Args[1:]...)...)
	cmd.Env = append(append(os.Environ(), roleVariable+"="+role), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	return cmd
}

// isolated runs this program as the first process of new namespaces. When it ends, so does all that it has started,
// and their mounts and links go too. Only cgroups outlive their processes, so those are removed here.
func isolated(role string, out io.Writer) error {
	places, err := cgroups()
	if err != nil {
		return err
	}
	for _, place := range places { // or else the run would make folders that it cannot remove
		if _, err := os.Stat(filepath.Join(place, "cgroup.procs")); err != nil {
			return fmt.Errorf("this process's cgroup is not mounted: %w", err)
		}
	}
	group := fmt.Sprint("belay-e2e-", os.Getpid())
	cmd := again(role, syscall.CLONE_NEWNS|syscall.CLONE_NEWNET|syscall.CLONE_NEWUTS|syscall.CLONE_NEWPID|syscall.CLONE_NEWIPC, cgroupVariable+"="+group)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Pdeathsig = out, out, syscall.SIGKILL
	runtime.LockOSThread() // that signal is sent when the thread ends
	defer runtime.UnlockOSThread()

	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(interrupts)
	defer signal.Stop(interrupts)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making namespaces: %w", err)
	}
	go func() {
		<-interrupts
		_ = cmd.Process.Kill()
	}()
	err = cmd.Wait()
	for _, place := range places {
		if left := await("the run's cgroups to empty", func() error { return removeCgroup(filepath.Join(place, group)) }); left != nil {
			return errors.Join(err, left)
		}
	}
	return err
}

func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeCgroup(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}

// joinCgroup moves this process to a cgroup beside or below its own.
func joinCgroup(path string) error {
	places, err := cgroups()
	for hierarchy, place := range places {
		dir := filepath.Join(place, path)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if hierarchy == "cpuset" { // a new one has no CPUs
			for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
				value, failed := os.ReadFile(filepath.Join(dir, "..", file))
				err = errors.Join(err, failed, os.WriteFile(filepath.Join(dir, file), value, 0))
			}
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0))
	}
	return err
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := syscall.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", source, target, err)
	}
	return nil
}

// probe tries what a node needs of the kernel, before minutes go into a build.
func probe() error {
	if err := mount("none", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := mount("none", "/run", "tmpfs", 0, ""); err != nil {
		return err
	}
	return errors.Join(
		joinCgroup(os.Getenv(cgroupVariable)),
		os.Mkdir("/run/lower", 0o700), os.Mkdir("/run/upper", 0o700), os.Mkdir("/run/work", 0o700),
		mount("none", "/run/lower", "overlay", 0, "lowerdir=/run/lower,upperdir=/run/upper,workdir=/run/work"),
		ip(nil, "link add br0 type bridge", "link add eth0 type veth peer name eth1"),
	)
}

// enterCluster sets up the namespaces that [isolated] made. All of the root file system but the run's own folder becomes read-only.
func enterCluster() error {
	if err := mount("none", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := errors.Join(
		joinCgroup(os.Getenv(cgroupVariable)),
		mount("none", "/proc", "proc", 0, ""),
		mount("none", "/run", "tmpfs", 0, ""),
		mount("/dev/null", "/dev/kmsg", "", syscall.MS_BIND, ""),
		mount(work(), work(), "", syscall.MS_BIND, ""),
		mount("none", "/", "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, ""),
	); err != nil {
		return err
	}
	// A kubelet sets these for the whole machine unless they are as it likes them, so it is shown copies.
	for setting, value := range map[string]string{
		"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
		"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
	} {
		if err := errors.Join(write("/run/sys/"+setting, value), mount("/run/sys/"+setting, "/proc/sys/"+setting, "", syscall.MS_BIND, "")); err != nil {
			return err
		}
	}
	// No proxy is in reach.
	return errors.Join(os.Setenv("HOME", "/run"), os.Setenv("TMPDIR", "/run"), os.Setenv("NO_PROXY", "*"), os.Setenv("no_proxy", "*"))
}

// spawnNode makes a node's namespaces, and returns the process that holds them. It must not run beside another.
func spawnNode(name string) (pid int, err error) {
	// A new cgroup namespace starts at its maker's cgroup.
	if err := joinCgroup(name); err != nil {
		return 0, err
	}
	cmd := again(roleNode, nodeNamespaces, nodeVariable+"="+name)
	if err := errors.Join(start(name, cmd), joinCgroup("..")); err != nil {
		return 0, err
	}
	return cmd.Process.Pid, await("the namespaces of "+name, func() error {
		_, err := os.Stat(fmt.Sprintf("/proc/%d/root/run/ready", cmd.Process.Pid))
		return err
	})
}

// holdNode gives a node its name, its state folders and its view of cgroups, and then keeps its namespaces alive.
func holdNode() error {
	places, err := cgroups()
	err = errors.Join(err, syscall.Sethostname([]byte(os.Getenv(nodeVariable))), mount("none", "/sys", "sysfs", 0, ""))
	for _, dir := range []string{"/run", "/var/lib", "/var/log", "/opt", cgroupRoot} {
		err = errors.Join(err, mount("none", dir, "tmpfs", 0, ""))
	}
	for hierarchy := range places {
		dir := mountPoint(hierarchy)
		err = errors.Join(err, os.Mkdir(dir, 0o755), mount("none", dir, "cgroup", 0, hierarchy))
	}
	if err := errors.Join(err, mount("none", "/", "", syscall.MS_REC|syscall.MS_SHARED, "")); err != nil {
		return err
	}
	if err := write("/run/ready", ""); err != nil {
		return err
	}
	for {
		time.Sleep(time.Hour)
	}
}
