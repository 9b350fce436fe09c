data "fly_volumes" "example" {
  app = "my-app"
}

output "volume_ids" {
  value = data.fly_volumes.example.volumes[*].id
}
