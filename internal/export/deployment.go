package export

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/deployment"
)

func (w appWriter) addDeployment() {
	members := deploy.MembersAmong(w.machines)
	if len(members) == 0 && w.definition.JSON != "" && len(w.machines) == 0 {
		w.leaveOut("The release of the app %s, because no machine was found that runs it.", w.Name)
	}
	if len(members) == 0 || !w.hasDefinition {
		return
	}
	running := appconfig.Running{App: w.Name, Definition: w.definition, Volumes: w.volumes, FilesFolder: w.filesFolder()}
	adoption, err := deployment.Adopt(running, w.machines)
	if err != nil {
		w.fail("The deployment of the app "+w.Name, err)
		return
	}
	configPath := w.stem + ".fly.toml"
	w.files = append(w.files, file{path: configPath, content: []byte(adoption.Text)})
	for _, path := range slices.Sorted(maps.Keys(adoption.Files)) {
		w.addPrivateFile(path, adoption.Files[path])
	}

	r := w.addInApp(w.newAddress("fly_deployment", w.Name))
	r.set("config", readFile("file", configPath))
	r.setIf(len(adoption.Files) > 0, "base_dir", reference("path", "module"))
	r.set("image", text(adoption.Image))
	r.body.AppendNewline()
	r.set("scale", scaleOf(adoption.Scale))
	ignored := []expression{reference("image")}
	if len(adoption.ConfigChanges) > 0 {
		ignored = append(ignored, reference("config"))
	}
	appendBlock(r.body, false, "lifecycle").SetAttributeRaw("ignore_changes", hclwrite.TokensForTuple(ignored))
	w.report.Deployments++
	w.noteDeployment(r.address, configPath, adoption, members)
}

func scaleOf(scale map[string]map[string]int) expression {
	groups := map[string]expression{}
	for group, counts := range scale {
		regions := map[string]expression{}
		for region, count := range counts {
			regions[region] = number(int64(count))
		}
		groups[group] = object(regions)
	}
	return object(groups)
}

func (w appWriter) noteDeployment(at address, configPath string, adoption deployment.Adoption, members deploy.Members) {
	if adoption.IsRebuilt {
		w.note("%s was rebuilt from the machines, because the app has no usable release. "+
			"It lacks [deploy], with any release command, and [build].", configPath)
	}
	if adoption.HasUnfinishedDeploy {
		w.note("The last deploy of the app %s has failed or is under way. %s is the file of the last one that completed.", w.Name, configPath)
	}
	if len(adoption.ConfigChanges) > 0 {
		w.note("%s has config in ignore_changes, because a deploy of %s would change the app: %s.",
			at, configPath, strings.Join(adoption.ConfigChanges, "; "))
		for _, group := range adoption.EmptyGroups {
			if _, isNamed := adoption.Scale[group]; !isNamed {
				w.note("The group %s of %s has no machines. When you stop ignoring config, give it {} in scale to keep it so.", group, at)
			}
		}
	}
	if adoption.Unavoidable != "" {
		w.report.ChangesMachines = true
		w.note("The plan of %s will not be empty until the app is mended: %s.", at, adoption.Unavoidable)
	}
	if len(adoption.Images) > 1 {
		w.note("The machines of %s run several images, and keep them while image is in ignore_changes: %s.", at, strings.Join(adoption.Images, ", "))
	}
	for _, group := range members.Groups() {
		if slices.ContainsFunc(members[group], func(member fly.Machine) bool { return member.Config.IsScheduled() }) {
			w.leaveOut("The schedule in the group %s of %s, which stays as it is. To enforce it, set schedules.", group, at)
		}
	}
}
