resource "fly_app" "example" {
  name = "my-app"
}

variable "api_key" {
  type      = string
  sensitive = true
  ephemeral = true
}

# Before version 1.11 of Terraform or OpenTofu, use values in place of values_wo and values_wo_version.
resource "fly_secrets" "api" {
  app               = fly_app.example.name
  values_wo         = { API_KEY = var.api_key }
  values_wo_version = 1
}

resource "fly_machine" "web" {
  app                 = fly_app.example.name
  region              = "ams"
  image               = "nginx:1.27"
  min_secrets_version = fly_secrets.api.version
}
