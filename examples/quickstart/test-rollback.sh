# Checks that a deploy of a crashing image fails, and leaves the former image running.
set -eu
case "${FLY_HTTP_ENDPOINT:-}" in
http://127.0.0.1:*) ;;
*) echo "Run this under fly-emulator." >&2 && exit 2 ;;
esac

# A copy with local state keeps the emulator away from the real state.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp ./*.tf fly.toml Dockerfile index.html "$work"
cd "$work"
printf 'terraform {\n  backend "local" {}\n}\n' >local_override.tf

running_image() {
  terraform apply -refresh-only -auto-approve >/dev/null
  echo fly_deployment.shop.image_digest | terraform console
}

terraform init
terraform apply -auto-approve
good=$(running_image)

echo 'LABEL fly-emulator.behaves-like=emulator/crash' >>Dockerfile
if terraform apply -auto-approve; then
  echo "The bad image was deployed." >&2 && exit 1
fi
[ "$(running_image)" = "$good" ]
echo "The deploy failed, and the former image runs."
