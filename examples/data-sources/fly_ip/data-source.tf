data "fly_ip" "example" {
  app     = "my-app"
  address = "2001:db8::1"
}

output "address_type" {
  value = data.fly_ip.example.type
}
