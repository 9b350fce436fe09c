package fly

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestPagingPassesEmptyPagesAndKeepsTheFilter(t *testing.T) {
	const web = `"config":{"metadata":{"role":"web"}}`
	client, server := stubbed(t,
		answerOK(`[{"id":"1",`+web+`},{"id":"unfiltered"}]`, "fly-next-cursor", "a&b"),
		answerOK(`null`, "fly-next-cursor", "c"),
		answerOK(`[{"id":"2","incomplete_config":{"metadata":{"role":"web"}}},{"id":"gone","state":"destroying",`+web+`}]`))
	var ids, queries []string
	for _, machine := range must(client.ListMachines(t.Context(), "a", MachineFilter{Metadata: map[string]string{"role": "web"}}))(t) {
		ids = append(ids, machine.ID)
	}
	for _, request := range server.requests() {
		queries = append(queries, request.target.RawQuery)
	}
	equalLists(t, "machines", ids, []string{"1", "2"})
	equalLists(t, "queries", queries, []string{"metadata.role=web", "cursor=a%26b&metadata.role=web", "cursor=c&metadata.role=web"})
}

func TestAFailedPageGivesNoPartOfTheList(t *testing.T) {
	client, _ := stubbed(t, answerOK(`{"ips":[{"ip":"192.0.2.1"}],"next_cursor":"a"}`), answer(400, ""))
	if ips, err := client.ListIPs(t.Context(), "a"); err == nil || len(ips) > 0 {
		t.Errorf("got %v, %v", ips, err)
	}
}

func TestCursorsInACircle(t *testing.T) {
	// The error at the end stops a client that fails to detect the loop.
	pages := func(format string, cursors []string) (handlers []http.HandlerFunc) {
		for _, cursor := range cursors {
			handlers = append(handlers, answerOK(fmt.Sprintf(format, cursor)))
		}
		return append(handlers, answer(400, ""))
	}
	for _, cursors := range [][]string{{"a", "a"}, {"a", "b", "a"}} {
		client, _ := stubbed(t, pages(`{"certificates":[],"next_cursor":%q}`, cursors)...)
		if _, err := client.ListCertificateHostnames(t.Context(), "app"); !strings.Contains(fmt.Sprint(err), "/apps/app/certificates go round") {
			t.Errorf("REST %q: got %v", cursors, err)
		}
	}
	for _, cursors := range [][]string{{""}, {"a", "a"}, {"a", "b", "a"}, {"a", ""}} {
		client, _ := stubbed(t, pages(`{"data":{"organizations":{"nodes":[null],"pageInfo":{"hasNextPage":true,"endCursor":%q}}}}`, cursors)...)
		if _, err := client.ListOrganizations(t.Context()); !strings.Contains(fmt.Sprint(err), "circle") {
			t.Errorf("GraphQL %q: got %v", cursors, err)
		}
	}
}
