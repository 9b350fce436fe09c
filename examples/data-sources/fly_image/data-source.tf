data "fly_image" "stable" {
  reference = "registry.fly.io/my-app:stable"
}

# Give this to an image or a source, and a plan shows when the tag has moved.
output "stable_image" {
  value = data.fly_image.stable.ref
}
