data "fly_app" "example" {
  name = "my-app"
}

output "addresses" {
  value = data.fly_app.example.ip_addresses
}
