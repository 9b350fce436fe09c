resource "fly_app" "this" {
  name                     = "released-v1"
  network                  = "tenant"
  assign_shared_ip_address = true
  force_destroy            = true

  timeouts {
    create = "2m"
  }
}

resource "fly_ip" "public" {
  app  = fly_app.this.name
  type = "v6"
}

resource "fly_ip" "flycast" {
  app     = fly_app.this.name
  type    = "private_v6"
  network = "tenant"
}

resource "fly_cert" "this" {
  app      = fly_app.this.name
  hostname = "www.example.net"
}

resource "fly_cert_validation" "this" {
  app      = fly_app.this.name
  hostname = fly_cert.this.hostname
}

resource "fly_secrets" "this" {
  app    = fly_app.this.name
  values = { GREETING = "hello", FAREWELL = "goodbye" }
}

resource "fly_volume" "this" {
  app                 = fly_app.this.name
  name                = "data"
  region              = "ams"
  size                = 2
  snapshot_retention  = 14
  require_unique_zone = false
  deletion_protection = true
  compute             = { cpu_type = "shared", cpus = 2, memory = 1024 }
}

resource "fly_machine" "full" {
  app                 = fly_app.this.name
  name                = "full"
  region              = "ams"
  image               = "postgres:17"
  cpus                = 2
  memory              = 1024
  swap_size_mb        = 256
  kernel_args         = ["quiet"]
  entrypoint          = ["/bin/start"]
  cmd                 = ["--verbose"]
  env                 = { MODE = "primary" }
  metadata            = { team = "storage" }
  mounts              = [{ volume = fly_volume.this.name, path = "/data", extend_threshold_percent = 80, add_size_gb = 1 }]
  checks              = { alive = { type = "tcp", port = 5432, interval = "60s", timeout = "2s" } }
  files               = [{ guest_path = "/etc/motd", content = "welcome" }]
  restart             = { policy = "on-failure", max_retries = 3 }
  stop_config         = { signal = "SIGTERM", timeout = "30s" }
  metrics             = { port = 9187, path = "/metrics" }
  statics             = [{ guest_path = "/srv", url_prefix = "/static" }]
  dns                 = { searches = ["internal"] }
  extra_config        = jsonencode({ guest = { max_memory_mb = 2048 } })
  min_secrets_version = fly_secrets.this.version
  desired_state       = "started"
  rollout             = { group = "storage", max_unavailable = 1 }

  services = [{
    internal_port = 8080
    concurrency   = { type = "requests", soft_limit = 50 }
    ports = [
      { port = 443, handlers = ["tls", "http"], tls_options = { alpn = ["h2"] }, http_options = { compress = true } },
      { port = 80, handlers = ["http"], force_https = true },
    ]
  }]
}

resource "fly_machine" "least" {
  app    = fly_app.this.name
  region = "eu"
  image  = "nginx"
}

resource "fly_machine_group" "this" {
  app             = fly_app.this.name
  name            = "web"
  regions         = { ams = 1, fra = 1 }
  image           = "nginx:1.27"
  env             = { DATABASE = fly_machine.full.private_ip }
  strategy        = "canary"
  release_command = ["true"]
  services        = [{ internal_port = 80, autostart = true, autostop = "stop", ports = [{ port = 8443, handlers = ["tls"] }] }]
}

resource "fly_wireguard_peer" "this" {
  name       = "office"
  region     = "ams"
  public_key = "cmVsZWFzZWQtc3RhdGUtZml4dHVyZS1wdWJsaWNrZXk="
}

# These make a changed value part of the plan, and not only a changed resource.
output "values" {
  value = {
    app         = [fly_app.this.id, fly_app.this.org_id, fly_app.this.app_url, fly_app.this.shared_ip_address]
    addresses   = [fly_ip.public.id, fly_ip.public.address, fly_ip.flycast.address]
    certificate = [fly_cert.this.id, fly_cert.this.dns_validation_hostname, fly_cert.this.dns_validation_target]
    secrets     = [fly_secrets.this.version, fly_secrets.this.digests]
    volume      = [fly_volume.this.id, fly_volume.this.zone, fly_volume.this.current_size]
    machine     = [fly_machine.least.id, fly_machine.least.name, fly_machine.least.private_ip, fly_machine.least.image_digest]
    group       = [fly_machine_group.this.id, fly_machine_group.this.machines]
    peer        = [fly_wireguard_peer.this.peer_ip, fly_wireguard_peer.this.gateway_public_key, fly_wireguard_peer.this.allowed_ips]
  }
}
