data "fly_volume" "example" {
  app = "my-app"
  id  = "vol_4m2k7v1zmp8l524y"
}

output "volume_size" {
  value = data.fly_volume.example.size
}
