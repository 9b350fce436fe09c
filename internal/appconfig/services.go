package appconfig

import "strings"

type machineService struct {
	Protocol           string        `json:"protocol,omitempty"`
	InternalPort       int64         `json:"internal_port,omitempty"`
	Autostop           *autostop     `json:"autostop,omitempty"`
	Autostart          *bool         `json:"autostart,omitempty"`
	MinMachinesRunning *int64        `json:"min_machines_running,omitempty"`
	Concurrency        *concurrency  `json:"concurrency,omitempty"`
	Ports              []port        `json:"ports,omitempty"`
	Checks             []healthCheck `json:"checks,omitempty"`
}

// healthCheck is a check in a machine's config.
type healthCheck struct {
	httpCheck
	Type string `json:"type"`
	Port *int64 `json:"port,omitempty"`
	// Headers takes the place of the map in httpCheck.
	Headers []header `json:"headers,omitempty"`
}

type header struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

func newHealthCheck(kind string, check httpCheck) healthCheck {
	converted := healthCheck{httpCheck: check, Type: kind}
	for _, name := range sortedKeys(check.Headers) {
		converted.Headers = append(converted.Headers, header{Name: name, Values: []string{check.Headers[name]}})
	}
	return converted
}

// allServices returns http_service, as the service that it is short for, and then the others.
func (f *file) allServices() []service {
	short := f.HTTPService
	if short == nil {
		return f.Services
	}
	return append([]service{{scaling: short.scaling, Protocol: "tcp", HTTPChecks: short.Checks, Ports: []port{
		{Port: new(int64(80)), Handlers: []string{"http"}, ForceHTTPS: short.ForceHTTPS, HTTPOptions: short.HTTPOptions},
		{Port: new(int64(443)), Handlers: []string{"http", "tls"}, TLSOptions: short.TLSOptions, HTTPOptions: short.HTTPOptions},
	}}}, f.Services...)
}

func (f *file) services() (services []machineService) {
	for _, entry := range f.allServices() {
		converted := machineService{
			Protocol: entry.Protocol, InternalPort: entry.InternalPort, Ports: entry.Ports, Concurrency: entry.Concurrency,
			Autostop: entry.AutoStop, Autostart: entry.AutoStart, MinMachinesRunning: entry.MinMachinesRunning,
		}
		for _, check := range entry.TCPChecks {
			converted.Checks = append(converted.Checks, newHealthCheck("tcp", httpCheck{timing: check}))
		}
		for _, check := range entry.HTTPChecks {
			converted.Checks = append(converted.Checks, newHealthCheck("http", check))
		}
		services = append(services, converted)
	}
	return services
}

func (l *loader) checksOf(group string) map[string]healthCheck {
	checks := map[string]healthCheck{}
	for _, name := range sortedKeys(l.Checks) {
		entry := l.Checks[name]
		converted := newHealthCheck(entry.Type, entry.httpCheck)
		converted.Method, converted.Port = strings.ToUpper(entry.Method), entry.Port
		if entry.Port == nil && l.HTTPService != nil {
			converted.Port = &l.HTTPService.InternalPort
		} else if entry.Port == nil {
			l.refuse("checks.%s needs a port, because the group %s has no http_service to take one from", name, group)
		}
		checks[name] = converted
	}
	return checks
}
