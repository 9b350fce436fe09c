package emulator

import (
	"encoding/json"
	"fmt"
	"time"
)

// machineConfig is a machine's config as Fly stores it. Its JSON tags decide what the API
// returns: a zero value is kept only in a pointer field.
type machineConfig struct {
	Image            string            `json:"image,omitempty"`
	Env              map[string]string `json:"env,omitempty"`
	Metadata         map[string]string `json:"metadata,omitempty"`
	Init             initConfig        `json:"init"`
	Guest            *guest            `json:"guest,omitempty"`
	Size             string            `json:"size,omitempty"`
	Rootfs           *rootfs           `json:"rootfs,omitempty"`
	Restart          restartPolicy     `json:"restart"`
	AutoDestroy      bool              `json:"auto_destroy,omitempty"`
	Schedule         string            `json:"schedule,omitempty"`
	StopConfig       *stopConfig       `json:"stop_config,omitempty"`
	Mounts           []mount           `json:"mounts,omitempty"`
	Services         []service         `json:"services,omitempty"`
	Checks           map[string]check  `json:"checks,omitempty"`
	Metrics          *metrics          `json:"metrics,omitempty"`
	Statics          []static          `json:"statics,omitempty"`
	Files            []file            `json:"files,omitempty"`
	DNS              *dnsConfig        `json:"dns,omitempty"`
	Processes        []process         `json:"processes,omitempty"`
	Standbys         []string          `json:"standbys,omitempty"`
	Containers       []container       `json:"containers,omitempty"`
	Volumes          []containerVolume `json:"volumes,omitempty"`
	CacheDrive       *cacheDrive       `json:"cache_drive,omitempty"`
	Spot             *spot             `json:"spot,omitempty"`
	DisableAutostart *bool             `json:"disable_machine_autostart,omitempty"`
}

type command struct {
	Exec       []string `json:"exec,omitempty"`
	Entrypoint []string `json:"entrypoint,omitempty"`
	Cmd        []string `json:"cmd,omitempty"`
}

type initConfig struct {
	command
	KernelArgs []string `json:"kernel_args,omitempty"`
	TTY        bool     `json:"tty,omitempty"`
	SwapSizeMB *int     `json:"swap_size_mb,omitempty"`
}

type guest struct {
	CPUKind          string          `json:"cpu_kind,omitempty"`
	CPUs             int             `json:"cpus,omitempty"`
	MemoryMB         int             `json:"memory_mb,omitempty"`
	MaxMemoryMB      int             `json:"max_memory_mb,omitempty"`
	GPUs             int             `json:"gpus,omitempty"`
	GPUKind          string          `json:"gpu_kind,omitempty"`
	HostDedicationID string          `json:"host_dedication_id,omitempty"`
	KernelArgs       []string        `json:"kernel_args,omitempty"`
	PersistRootfs    json.RawMessage `json:"persist_rootfs,omitempty"`
}

type rootfs struct {
	// Persist is a name or a number.
	Persist json.RawMessage `json:"persist,omitempty"`
	SizeGB  int             `json:"size_gb,omitempty"`
}

type restartPolicy struct {
	Policy     string `json:"policy,omitempty"`
	MaxRetries int    `json:"max_retries,omitempty"`
}

type stopConfig struct {
	Signal  string    `json:"signal,omitempty"`
	Timeout *duration `json:"timeout,omitempty"`
}

type mount struct {
	Volume                 string `json:"volume,omitempty"`
	Path                   string `json:"path,omitempty"`
	Name                   string `json:"name,omitempty"`
	Encrypted              bool   `json:"encrypted,omitempty"`
	SizeGB                 int    `json:"size_gb,omitempty"`
	ExtendThresholdPercent int    `json:"extend_threshold_percent,omitempty"`
	AddSizeGB              int    `json:"add_size_gb,omitempty"`
	SizeGBLimit            int    `json:"size_gb_limit,omitempty"`
}

type service struct {
	Protocol                 string       `json:"protocol,omitempty"`
	InternalPort             int          `json:"internal_port,omitempty"`
	Autostart                *bool        `json:"autostart,omitempty"`
	Autostop                 *autostop    `json:"autostop,omitempty"`
	MinMachinesRunning       *int         `json:"min_machines_running,omitempty"`
	Ports                    []port       `json:"ports,omitempty"`
	Checks                   []check      `json:"checks,omitempty"`
	Concurrency              *concurrency `json:"concurrency,omitempty"`
	ForceInstanceKey         *string      `json:"force_instance_key"`
	ForceInstanceDescription *string      `json:"force_instance_description,omitempty"`
}

type concurrency struct {
	Type      string `json:"type,omitempty"`
	SoftLimit int    `json:"soft_limit,omitempty"`
	HardLimit int    `json:"hard_limit,omitempty"`
}

type port struct {
	Port       *int     `json:"port,omitempty"`
	StartPort  *int     `json:"start_port,omitempty"`
	EndPort    *int     `json:"end_port,omitempty"`
	Handlers   []string `json:"handlers,omitempty"`
	ForceHTTPS bool     `json:"force_https,omitempty"`
	TLSOptions *struct {
		ALPN              []string `json:"alpn,omitempty"`
		Versions          []string `json:"versions,omitempty"`
		DefaultSelfSigned *bool    `json:"default_self_signed,omitempty"`
	} `json:"tls_options,omitempty"`
	ProxyProtoOptions *struct {
		Version string `json:"version,omitempty"`
	} `json:"proxy_proto_options,omitempty"`
	HTTPOptions *httpOptions `json:"http_options,omitempty"`
}

type httpOptions struct {
	Compress           *bool `json:"compress,omitempty"`
	H2Backend          *bool `json:"h2_backend,omitempty"`
	IdleTimeout        *int  `json:"idle_timeout,omitempty"`
	HeadersReadTimeout *int  `json:"headers_read_timeout,omitempty"`
	Response           *struct {
		Headers  map[string]json.RawMessage `json:"headers,omitempty"`
		Pristine *bool                      `json:"pristine,omitempty"`
	} `json:"response,omitempty"`
	ReplayCache []struct {
		PathPrefix  string `json:"path_prefix,omitempty"`
		TTLSeconds  int    `json:"ttl_seconds,omitempty"`
		Type        string `json:"type,omitempty"`
		Name        string `json:"name,omitempty"`
		AllowBypass bool   `json:"allow_bypass,omitempty"`
	} `json:"replay_cache,omitempty"`
}

type check struct {
	Type          *string      `json:"type,omitempty"`
	Kind          *string      `json:"kind,omitempty"`
	Port          *int         `json:"port,omitempty"`
	Interval      *duration    `json:"interval,omitempty"`
	Timeout       *duration    `json:"timeout,omitempty"`
	GracePeriod   *duration    `json:"grace_period,omitempty"`
	Method        *string      `json:"method,omitempty"`
	Path          *string      `json:"path,omitempty"`
	Protocol      *string      `json:"protocol,omitempty"`
	TLSSkipVerify *bool        `json:"tls_skip_verify,omitempty"`
	TLSServerName *string      `json:"tls_server_name,omitempty"`
	Headers       []httpHeader `json:"headers,omitempty"`
}

type httpHeader struct {
	Name   string   `json:"name,omitempty"`
	Values []string `json:"values,omitempty"`
}

type metrics struct {
	Port  int    `json:"port,omitempty"`
	Path  string `json:"path,omitempty"`
	HTTPS bool   `json:"https,omitempty"`
}

type static struct {
	GuestPath     string `json:"guest_path"`
	URLPrefix     string `json:"url_prefix"`
	TigrisBucket  string `json:"tigris_bucket"`
	IndexDocument string `json:"index_document"`
}

type file struct {
	GuestPath   string  `json:"guest_path,omitempty"`
	RawValue    *string `json:"raw_value,omitempty"`
	SecretName  *string `json:"secret_name,omitempty"`
	ImageConfig *string `json:"image_config,omitempty"`
	Mode        uint32  `json:"mode,omitempty"`
}

type dnsConfig struct {
	SkipRegistration bool     `json:"skip_registration,omitempty"`
	Nameservers      []string `json:"nameservers,omitempty"`
	Searches         []string `json:"searches,omitempty"`
	Options          []struct {
		Name  string `json:"name,omitempty"`
		Value string `json:"value,omitempty"`
	} `json:"options,omitempty"`
	ForwardRules []struct {
		Basename string `json:"basename,omitempty"`
		Addr     string `json:"addr,omitempty"`
	} `json:"dns_forward_rules,omitempty"`
	Hostname     string `json:"hostname,omitempty"`
	HostnameFQDN string `json:"hostname_fqdn,omitempty"`
}

// program is what processes and containers have in common.
type program struct {
	command
	User    string            `json:"user,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Secrets []struct {
		EnvVar string `json:"env_var,omitempty"`
		Name   string `json:"name,omitempty"`
	} `json:"secrets,omitempty"`
	EnvFrom []struct {
		EnvVar   string `json:"env_var,omitempty"`
		FieldRef string `json:"field_ref,omitempty"`
	} `json:"env_from,omitempty"`
}

type process struct {
	program
	IgnoreAppSecrets bool `json:"ignore_app_secrets,omitempty"`
}

type container struct {
	program
	Name    string         `json:"name"`
	Image   string         `json:"image"`
	Files   []file         `json:"files,omitempty"`
	Restart *restartPolicy `json:"restart,omitempty"`
	Stop    *stopConfig    `json:"stop,omitempty"`
	Mounts  []struct {
		Name string `json:"name,omitempty"`
		Path string `json:"path,omitempty"`
	} `json:"mounts,omitempty"`
	DependsOn []struct {
		Name      string `json:"name,omitempty"`
		Condition string `json:"condition,omitempty"`
	} `json:"depends_on,omitempty"`
	Healthchecks []healthcheck `json:"healthchecks,omitempty"`
}

type healthcheck struct {
	Name             string `json:"name,omitempty"`
	Interval         int    `json:"interval,omitempty"`
	Timeout          int    `json:"timeout,omitempty"`
	GracePeriod      int    `json:"grace_period,omitempty"`
	SuccessThreshold int    `json:"success_threshold,omitempty"`
	FailureThreshold int    `json:"failure_threshold,omitempty"`
	Kind             string `json:"kind,omitempty"`
	Unhealthy        string `json:"unhealthy,omitempty"`
	TCP              *struct {
		Port int `json:"port,omitempty"`
	} `json:"tcp,omitempty"`
	Exec *struct {
		Command []string `json:"command,omitempty"`
	} `json:"exec,omitempty"`
	HTTP *struct {
		Port          int          `json:"port,omitempty"`
		Method        string       `json:"method,omitempty"`
		Path          string       `json:"path,omitempty"`
		Headers       []httpHeader `json:"headers,omitempty"`
		Scheme        string       `json:"scheme,omitempty"`
		TLSSkipVerify *bool        `json:"tls_skip_verify,omitempty"`
		TLSServerName string       `json:"tls_server_name,omitempty"`
	} `json:"http,omitempty"`
}

type containerVolume struct {
	Name    string `json:"name,omitempty"`
	Image   string `json:"image,omitempty"`
	TempDir *struct {
		StorageType string `json:"storage_type,omitempty"`
		SizeMB      int    `json:"size_mb,omitempty"`
	} `json:"temp_dir,omitempty"`
}

type cacheDrive struct {
	SizeMB int `json:"size_mb,omitempty"`
}

type spot struct {
	MaxPriceFraction float64 `json:"max_price_fraction,omitempty"`
}

// duration reads a string or nanoseconds, and writes Go's form: 60s as 1m0s.
type duration time.Duration

func (d duration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).String()) }

func (d *duration) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*int64)(d))
	}
	parsed, err := time.ParseDuration(text)
	*d = duration(parsed)
	return err
}

// autostop holds the JSON that the API returns: false for "off", true for "stop", or
// "suspend".
type autostop string

const (
	autostopOff     autostop = "false"
	autostopStop    autostop = "true"
	autostopSuspend autostop = `"suspend"`
)

func (a autostop) MarshalJSON() ([]byte, error) { return []byte(a), nil }

func (a *autostop) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `"off"`, "false":
		*a = autostopOff
	case `"stop"`, "true":
		*a = autostopStop
	case `"suspend"`:
		*a = autostopSuspend
	default:
		return fmt.Errorf("invalid autostop value %s", data)
	}
	return nil
}
