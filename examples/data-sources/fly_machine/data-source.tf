data "fly_machine" "example" {
  app  = "my-app"
  name = "misty-leaf-1234"
}

output "private_ip" {
  value = data.fly_machine.example.private_ip
}
