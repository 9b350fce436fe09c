package probes

import (
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/selfsigned"
)

func networkProbes() []Probe {
	assign := func(l *lab, kind string) reply {
		return l.post(l.app()+"/ip_assignments", fmt.Sprintf(`{"type": %q}`, kind))
	}
	request := func(l *lab) reply { return l.post(l.app()+"/certificates/acme", `{"hostname": "$APP.example.com"}`) }
	egress := fact("How does the list show a pair of egress addresses?", "2 egress addresses in the region", func(l *lab) string {
		l.post(l.app()+"/ip_assignments", fmt.Sprintf(`{"type": "egress_pair", "region": %q}`, l.options.Region)).must()
		count := 0
		for _, ip := range l.get(l.app() + "/ip_assignments").must().list("ips") {
			if ip.text("egress") == "true" && ip.text("region") == l.options.Region {
				count++
			}
		}
		return fmt.Sprint(count, " egress addresses in the region")
	})
	egress.Billed = true
	return []Probe{
		whether("SecondSharedIPRefused", "Is a second shared address refused?", func(l *lab) bool {
			assign(l, "shared_v4").must()
			return !assign(l, "shared_v4").isOK()
		}),
		whether("FlycastOmitsNetwork", "Does a Flycast address come without its network?", func(l *lab) bool {
			first := assign(l, "private_v6").must()
			l.kept["flycast"] = first.text("ip")
			return !first.has("network")
		}),
		whether("RepeatedIPReturnsFirst", "Does a second request for a Flycast address give the first one?", func(l *lab) bool {
			return assign(l, "private_v6").must().text("ip") == l.kept["flycast"]
		}),
		egress,
		ask("OtherCertificateStatuses", "Which status has a certificate whose DNS is not set up?", "pending_validation", "awaiting_configuration", func(l *lab) string {
			return request(l).must().text("status")
		}),
		ask("DuplicateCertificateIs409", "What does a second certificate for a hostname give?", "422", "409", func(l *lab) string { return request(l).status() }),
		ask("CaseSensitiveHostnames", "What does a read of a certificate give in upper case?", "200", "404", func(l *lab) string {
			return l.get(l.app() + "/certificates/" + strings.ToUpper(l.name+".example.com")).status()
		}),
		whether("SecondCustomCertificateRefused", "Is a second upload of a certificate for a hostname refused?", func(l *lab) bool {
			upload := func() reply {
				hostname := "own." + l.name + ".example.com"
				fullchain, key, err := selfsigned.Certificate(hostname, time.Now().Add(24*time.Hour))
				if err != nil {
					giveUp("%v", err)
				}
				return l.post(l.app()+"/certificates/custom", fmt.Sprintf(`{"hostname": %q, "fullchain": %q, "private_key": %q}`, hostname, fullchain, key))
			}
			upload().must()
			return !upload().isOK()
		}),
	}
}
