resource "fly_app" "this" {
  name = "released-deployment"
}

resource "fly_ip" "public" {
  app  = fly_app.this.name
  type = "v6"
}

resource "fly_secrets" "this" {
  app    = fly_app.this.name
  values = { KEY = "not-a-real-secret" }
}

resource "fly_deployment" "this" {
  app                  = fly_app.this.name
  image                = "example/shop:1"
  env                  = { COLOUR = "blue" }
  primary_region       = "ams"
  min_secrets_version  = fly_secrets.this.version
  config_format        = "toml"
  ha                   = true
  rollback             = true
  skip_release_command = false

  # The group mailer is left out, so it gets one machine and a standby.
  scale = { web = { ams = 2, fra = 1 }, worker = { ams = 1 } }

  config = <<-TOML
    primary_region = "iad"
    kill_signal = "SIGTERM"
    kill_timeout = "10s"

    [env]
    MODE = "production"

    [processes]
    web = "bin/web"
    worker = "bin/worker"
    mailer = "bin/mailer"

    [deploy]
    release_command = "bin/migrate"
    strategy = "rolling"

    [http_service]
    processes = ["web"]
    internal_port = 8080
    force_https = true

    [[http_service.checks]]
    path = "/up"
    interval = "2s"
    timeout = "1s"

    [checks.alive]
    processes = ["worker"]
    type = "tcp"
    port = 9000
    interval = "2s"
    timeout = "1s"

    [[mounts]]
    processes = ["worker"]
    source = "data"
    destination = "/data"
    initial_size = "3gb"

    [[restart]]
    processes = ["mailer"]
    policy = "always"

    [[vm]]
    size = "shared-cpu-1x"
    memory = "512mb"

    [metrics]
    port = 9091
    path = "/metrics"
  TOML

  timeouts {
    update = "30m"
  }
}
