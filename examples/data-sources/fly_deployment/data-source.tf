data "fly_deployment" "staging" {
  app = "my-app"
}

# To promote it, give this to the image of production's fly_deployment.
output "staging_image" {
  value = data.fly_deployment.staging.image
}
