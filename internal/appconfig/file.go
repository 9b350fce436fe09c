package appconfig

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// file holds every key that flyctl reads. A field is a pointer where flyctl tells an explicit zero from an absent key.
type file struct {
	App              string            `json:"app,omitempty"`
	PrimaryRegion    string            `json:"primary_region,omitempty"`
	KillSignal       string            `json:"kill_signal,omitempty"`
	KillTimeout      *duration         `json:"kill_timeout,omitempty"`
	SwapSizeMB       *int64            `json:"swap_size_mb,omitempty"`
	HostDedicationID string            `json:"host_dedication_id,omitempty"`
	MachineConfig    string            `json:"machine_config,omitempty"`
	Container        string            `json:"container,omitempty"`
	ConsoleCommand   string            `json:"console_command,omitempty"`
	Env              map[string]string `json:"env,omitempty"`
	Processes        map[string]string `json:"processes,omitempty"`

	Build         *build           `json:"build,omitempty"`
	Deploy        deploy           `json:"deploy,omitzero"`
	Experimental  experimental     `json:"experimental,omitzero"`
	HTTPService   *httpService     `json:"http_service,omitempty"`
	Services      []service        `json:"services,omitempty"`
	Checks        map[string]check `json:"checks,omitempty"`
	MachineChecks []machineCheck   `json:"machine_checks,omitempty"`
	Mounts        []mount          `json:"mounts,omitempty"`
	VMs           []vm             `json:"vm,omitempty"`
	Restarts      []restart        `json:"restart,omitempty"`
	Files         []guestFile      `json:"files,omitempty"`
	Statics       []static         `json:"statics,omitempty"`
	Metrics       []metrics        `json:"metrics,omitempty"`
}

// scope names the process groups that a table is for.
type scope struct {
	Processes []string `json:"processes,omitempty"`
}

type build struct {
	Image      string            `json:"image,omitempty"`
	Dockerfile string            `json:"dockerfile,omitempty"`
	Ignorefile string            `json:"ignorefile,omitempty"`
	Target     string            `json:"build-target,omitempty"`
	Args       map[string]string `json:"args,omitempty"`
	Builder    string            `json:"builder,omitempty"`
	Buildpacks []string          `json:"buildpacks,omitempty"`
	Builtin    string            `json:"builtin,omitempty"`
	Settings   fly.Object        `json:"settings,omitempty"`
	Compose    *struct {
		File string `json:"file,omitempty"`
	} `json:"compose,omitempty"`
	Compression      string `json:"compression,omitempty"`
	CompressionLevel *int64 `json:"compression_level,omitempty"`
}

type deploy struct {
	Strategy              string    `json:"strategy,omitempty"`
	MaxUnavailable        *float64  `json:"max_unavailable,omitempty"`
	WaitTimeout           *duration `json:"wait_timeout,omitempty"`
	ReleaseCommand        string    `json:"release_command,omitempty"`
	ReleaseCommandTimeout *duration `json:"release_command_timeout,omitempty"`
	ReleaseCommandVM      *vm       `json:"release_command_vm,omitempty"`
	SeedCommand           string    `json:"seed_command,omitempty"`
}

type experimental struct {
	Cmd            []string `json:"cmd,omitempty"`
	Entrypoint     []string `json:"entrypoint,omitempty"`
	Exec           []string `json:"exec,omitempty"`
	MachineConfig  string   `json:"machine_config,omitempty"`
	AutoRollback   bool     `json:"auto_rollback,omitempty"`
	EnableConsul   bool     `json:"enable_consul,omitempty"`
	EnableEtcd     bool     `json:"enable_etcd,omitempty"`
	LazyLoadImages bool     `json:"lazy_load_images,omitempty"`
	Attached       struct {
		Secrets struct {
			Export map[string]string `json:"export,omitempty"`
		} `json:"secrets"`
	} `json:"attached"`
}

// scaling holds the keys that http_service and services share.
type scaling struct {
	scope
	InternalPort       int64          `json:"internal_port,omitempty"`
	AutoStop           *autostop      `json:"auto_stop_machines,omitempty"`
	AutoStart          *bool          `json:"auto_start_machines,omitempty"`
	MinMachinesRunning *int64         `json:"min_machines_running,omitempty"`
	Concurrency        *concurrency   `json:"concurrency,omitempty"`
	MachineChecks      []machineCheck `json:"machine_checks,omitempty"`
}

type httpService struct {
	scaling
	ForceHTTPS  bool         `json:"force_https,omitempty"`
	TLSOptions  *tlsOptions  `json:"tls_options,omitempty"`
	HTTPOptions *httpOptions `json:"http_options,omitempty"`
	Checks      []httpCheck  `json:"checks,omitempty"`
}

type service struct {
	scaling
	Protocol   string      `json:"protocol,omitempty"`
	Ports      []port      `json:"ports,omitempty"`
	TCPChecks  []timing    `json:"tcp_checks,omitempty"`
	HTTPChecks []httpCheck `json:"http_checks,omitempty"`
}

type concurrency struct {
	Type      string `json:"type,omitempty"`
	SoftLimit int64  `json:"soft_limit,omitempty"`
	HardLimit int64  `json:"hard_limit,omitempty"`
}

type port struct {
	Port              *int64       `json:"port,omitempty"`
	StartPort         *int64       `json:"start_port,omitempty"`
	EndPort           *int64       `json:"end_port,omitempty"`
	Handlers          []string     `json:"handlers,omitempty"`
	ForceHTTPS        bool         `json:"force_https,omitempty"`
	TLSOptions        *tlsOptions  `json:"tls_options,omitempty"`
	HTTPOptions       *httpOptions `json:"http_options,omitempty"`
	ProxyProtoOptions *struct {
		Version string `json:"version,omitempty"`
	} `json:"proxy_proto_options,omitempty"`
}

type tlsOptions struct {
	ALPN              []string `json:"alpn,omitempty"`
	Versions          []string `json:"versions,omitempty"`
	DefaultSelfSigned *bool    `json:"default_self_signed,omitempty"`
}

type httpOptions struct {
	Compress           *bool  `json:"compress,omitempty"`
	H2Backend          *bool  `json:"h2_backend,omitempty"`
	IdleTimeout        *int64 `json:"idle_timeout,omitempty"`
	HeadersReadTimeout *int64 `json:"headers_read_timeout,omitempty"`
	Response           *struct {
		Headers  fly.Object `json:"headers,omitempty"`
		Pristine *bool      `json:"pristine,omitempty"`
	} `json:"response,omitempty"`
	ReplayCache []struct {
		PathPrefix  string `json:"path_prefix,omitempty"`
		TTLSeconds  int64  `json:"ttl_seconds,omitempty"`
		Type        string `json:"type,omitempty"`
		Name        string `json:"name,omitempty"`
		AllowBypass bool   `json:"allow_bypass,omitempty"`
	} `json:"replay_cache,omitempty"`
}

// timing is what every check has, and all that a TCP check has.
type timing struct {
	Interval    *duration `json:"interval,omitempty"`
	Timeout     *duration `json:"timeout,omitempty"`
	GracePeriod *duration `json:"grace_period,omitempty"`
}

type httpCheck struct {
	timing
	Method        string            `json:"method,omitempty"`
	Path          string            `json:"path,omitempty"`
	Protocol      string            `json:"protocol,omitempty"`
	TLSSkipVerify *bool             `json:"tls_skip_verify,omitempty"`
	TLSServerName string            `json:"tls_server_name,omitempty"`
	Headers       map[string]string `json:"headers,omitempty"`
}

type check struct {
	scope
	httpCheck
	Type string `json:"type,omitempty"`
	Port *int64 `json:"port,omitempty"`
}

type machineCheck struct {
	Command     []string  `json:"command,omitempty"`
	Image       string    `json:"image,omitempty"`
	Entrypoint  []string  `json:"entrypoint,omitempty"`
	KillSignal  string    `json:"kill_signal,omitempty"`
	KillTimeout *duration `json:"kill_timeout,omitempty"`
}

type mount struct {
	scope
	Source             string `json:"source,omitempty"`
	Destination        string `json:"destination,omitempty"`
	InitialSize        string `json:"initial_size,omitempty"`
	SnapshotRetention  *int64 `json:"snapshot_retention,omitempty"`
	ScheduledSnapshots *bool  `json:"scheduled_snapshots,omitempty"`
	ExtendThreshold    int64  `json:"auto_extend_size_threshold,omitempty"`
	ExtendIncrement    string `json:"auto_extend_size_increment,omitempty"`
	ExtendLimit        string `json:"auto_extend_size_limit,omitempty"`
}

type vm struct {
	scope
	guest
	Size   string `json:"size,omitempty"`
	Memory string `json:"memory,omitempty"`
}

// guest holds the keys of a vm table that a machine's guest has too.
type guest struct {
	CPUKind          string   `json:"cpu_kind,omitempty"`
	CPUs             int64    `json:"cpus,omitempty"`
	MemoryMB         int64    `json:"memory_mb,omitempty"`
	MaxMemoryMB      int64    `json:"max_memory_mb,omitempty"`
	GPUKind          string   `json:"gpu_kind,omitempty"`
	GPUs             int64    `json:"gpus,omitempty"`
	HostDedicationID string   `json:"host_dedication_id,omitempty"`
	PersistRootfs    string   `json:"persist_rootfs,omitempty"`
	KernelArgs       []string `json:"kernel_args,omitempty"`
}

type restart struct {
	scope
	Policy  string `json:"policy,omitempty"`
	Retries int64  `json:"retries,omitempty"`
}

type guestFile struct {
	scope
	GuestPath  string `json:"guest_path,omitempty"`
	LocalPath  string `json:"local_path,omitempty"`
	SecretName string `json:"secret_name,omitempty"`
	RawValue   string `json:"raw_value,omitempty"`
}

type static struct {
	GuestPath     string `json:"guest_path,omitempty"`
	URLPrefix     string `json:"url_prefix,omitempty"`
	TigrisBucket  string `json:"tigris_bucket,omitempty"`
	IndexDocument string `json:"index_document,omitempty"`
}

type metrics struct {
	scope
	Port  int64  `json:"port,omitempty"`
	Path  string `json:"path,omitempty"`
	HTTPS bool   `json:"https,omitempty"`
}

// duration is written as Go's text, and read from that or from a number of nanoseconds.
type duration time.Duration

func (d duration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).String()) }

func (d *duration) UnmarshalJSON(data []byte) error {
	var nanoseconds float64
	if json.Unmarshal(data, &nanoseconds) == nil {
		*d = duration(nanoseconds)
		return nil
	}
	var text string
	_ = json.Unmarshal(data, &text) // Anything else leaves it empty, which is no duration either.
	parsed, err := time.ParseDuration(text)
	if *d = duration(parsed); err != nil {
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[duration]()}
	}
	return nil
}

// autostop is off, stop or suspend. The first two are written as false and true.
type autostop string

func (a autostop) MarshalJSON() ([]byte, error) {
	if a == "suspend" {
		return json.Marshal(string(a))
	}
	return json.Marshal(a == "stop")
}

func (a *autostop) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `false`, `"off"`:
		*a = "off"
	case `true`, `"stop"`:
		*a = "stop"
	case `"suspend"`:
		*a = "suspend"
	default:
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[autostop]()}
	}
	return nil
}
