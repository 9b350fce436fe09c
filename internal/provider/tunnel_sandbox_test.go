//go:build linux && (amd64 || arm64)

package provider_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun/tuntest"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// sandbox names the sockets that a child process is refused.
type sandbox string

const (
	sandboxVariable = "TUNNEL_TEST_SANDBOX"

	refuseNothing       sandbox = "nothing"
	refuseNetlink       sandbox = "netlink"
	refuseNetlinkAndUDP sandbox = "netlink-and-udp"
)

// A filter cannot be lifted, so it goes on a copy of the test binary. That copy
// becomes the command in its arguments or, given none, tries wireguard-go's default bind.
func init() {
	box := sandbox(os.Getenv(sandboxVariable))
	if box == "" {
		return
	}
	err := box.enter()
	if err == nil && len(os.Args) > 1 {
		err = syscall.Exec(os.Args[1], os.Args[1:], os.Environ())
	}
	if err != nil {
		fmt.Println("entering the sandbox:", err)
		os.Exit(1)
	}
	// With no event from its TUN, the device comes up only here.
	tun := tuntest.NewChannelTUN().TUN()
	<-tun.Events()
	fmt.Println("Up():", device.NewDevice(tun, conn.NewDefaultBind(), device.NewLogger(device.LogLevelSilent, "")).Up())
	os.Exit(0)
}

func (s sandbox) enter() error {
	if s == refuseNothing {
		return nil
	}
	socket := func(family uint64, more ...seccomp.Condition) seccomp.NameWithConditions {
		return seccomp.NameWithConditions{Name: "socket", Conditions: append(more, seccomp.Condition{Argument: 0, Operation: seccomp.Equal, Value: family})}
	}
	refused := []seccomp.NameWithConditions{socket(syscall.AF_NETLINK)}
	if s == refuseNetlinkAndUDP {
		// The type shares its argument with flags.
		datagram := seccomp.Condition{Argument: 1, Operation: seccomp.BitsSet, Value: syscall.SOCK_DGRAM}
		refused = append(refused, socket(syscall.AF_INET, datagram), socket(syscall.AF_INET6, datagram))
	}
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionAllow,
		Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionErrno | seccomp.Action(syscall.EACCES), NamesWithCondtions: refused}},
	}})
}

func (s sandbox) run(t *testing.T, cli *acctest.CLI, command ...string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), self, command...)
	child.Dir, child.Env = cli.Dir, append(slices.Clone(cli.Env), sandboxVariable+"="+string(s))
	output, err := child.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestTunnelWorksWhereTheDefaultBindIsDenied(t *testing.T) {
	t.Parallel()
	if !seccomp.Supported() {
		t.Skip("this kernel has no seccomp")
	}
	for box, test := range map[sandbox]struct {
		gateway     emulator.GatewayOptions
		defaultBind string
		udp         bool
	}{
		refuseNetlink: {gateway: emulator.GatewayOptions{BlockWebSocket: true}, defaultBind: "Up(): permission denied", udp: true},
		// The slow peer makes the tunnel try UDP too.
		refuseNetlinkAndUDP: {gateway: emulator.GatewayOptions{PeerDelay: 600 * time.Millisecond}, defaultBind: "socket: permission denied"},
	} {
		t.Run(string(box), func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{Gateway: test.gateway})
			cli := exampleInTunnel(env, env.App)
			acctest.WantText(t, refuseNothing.run(t, cli), "Up(): <nil>")
			acctest.WantText(t, box.run(t, cli), test.defaultBind)

			box.run(t, cli, cli.CLI, "apply", "-auto-approve")
			wantTunnelledExample(t, env, env.App)
			if traffic := env.Fly.GatewayTraffic(); (traffic.UDPPackets > 0) != test.udp {
				t.Errorf("the gateway carried %+v", traffic)
			}
		})
	}
}
