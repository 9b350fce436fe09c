package acctest

import (
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

const (
	// AppOnly is a configuration of the test's app, at the address fly_app.a.
	AppOnly = `
resource "fly_app" "a" { name = "$APP" }
`
	// MachineAddress is the address of the machine in AppWithMachine.
	MachineAddress = "fly_machine.m"
	// VolumeAddress is the address of a DataVolume with the label "v".
	VolumeAddress = "fly_volume.v"
)

// The plans that change only the machine at MachineAddress.
var (
	UpdatesMachine  = Actions{MachineAddress: driver.Update}
	ReplacesMachine = Actions{MachineAddress: driver.Replace}
)

// AppWithArguments is AppOnly with more arguments for the app.
func AppWithArguments(arguments string) string {
	return fmt.Sprintf("resource \"fly_app\" \"a\" {\nname = \"$APP\"\n%s\n}\n", arguments)
}

// InApp returns the block of a resource in the test's app.
func InApp(typeName, label, arguments string) string {
	return fmt.Sprintf("resource %q %q {\napp = fly_app.a.name\n%s\n}\n", typeName, label, arguments)
}

// AppWithMachine returns the test's app and one machine in ams with the given arguments.
func AppWithMachine(arguments string) string {
	return AppOnly + InApp("fly_machine", "m", "region = \"ams\"\n"+arguments)
}

// AppWithNginx is AppWithMachine with the image nginx.
func AppWithNginx(arguments string) string { return AppWithMachine("image = \"nginx\"\n" + arguments) }

// DataVolume returns the block of a volume named "data" in ams.
func DataVolume(label string, sizeGB int, arguments string) string {
	return InApp("fly_volume", label, fmt.Sprintf("name = \"data\"\nregion = \"ams\"\nsize = %d\n%s", sizeGB, arguments))
}

// MountAtData returns the machine argument that mounts a volume at /data. volume is an HCL expression.
func MountAtData(volume string) string {
	return `mounts = [{ volume = ` + volume + `, path = "/data" }]` + "\n"
}
