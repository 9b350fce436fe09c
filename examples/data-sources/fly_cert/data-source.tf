data "fly_cert" "example" {
  app      = "my-app"
  hostname = "www.example.com"
}

output "certificate_status" {
  value = data.fly_cert.example.status
}
