package githubtest

import (
	"fmt"
	"maps"
	"strings"
)

// The objects here hold the fields that GitHub's OpenAPI description requires,
// and those that Retake reads.

type object = map[string]any

const (
	// Repository is the one repository that the server knows.
	Repository = "acme/shop"
	// ServerURL is where its pages would be.
	ServerURL = "https://github.test"

	apiRoot = "https://api.github.test"
	moment  = "2027-03-02T09:00:00Z"
)

// A Pull is a pull request against main.
type Pull struct {
	Number     int
	Head, Base string
	// From is the head's repository, and Branch its branch there.
	From, Branch string
	Closed       bool
}

func with(base, more object) object {
	maps.Copy(base, more)
	return base
}

// fill gives each of the space-separated keys the value.
func fill(o object, value any, keys string) {
	for key := range strings.FieldsSeq(keys) {
		o[key] = value
	}
}

// link gives o a NAME_url below root for each of the space-separated names.
func link(o object, root, names string) {
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = root + "/" + name
	}
}

func user(login string) object {
	name, bot := strings.CutSuffix(login, "[bot]")
	o := object{
		"login": login, "id": 1, "node_id": "U_1", "type": "User", "site_admin": false, "gravatar_id": "",
		"url": apiRoot + "/users/" + name, "html_url": ServerURL + "/" + name,
	}
	if bot {
		o["type"] = "Bot"
	}
	link(o, apiRoot+"/users/"+name,
		"avatar events followers following gists organizations received_events repos starred subscriptions")
	return o
}

func profile(login string) object {
	o := with(user(login), object{"created_at": moment, "updated_at": moment})
	fill(o, nil, "bio blog company email hireable location name")
	fill(o, 0, "followers following public_gists public_repos")
	return o
}

// briefRepository is the form that a workflow run carries.
func briefRepository(fullName string) object {
	owner, name, _ := strings.Cut(fullName, "/")
	root := apiRoot + "/repos/" + fullName
	o := object{
		"id": 1, "node_id": "R_1", "name": name, "full_name": fullName, "owner": user(owner), "description": nil,
		"private": false, "fork": fullName != Repository, "url": root, "html_url": ServerURL + "/" + fullName,
	}
	link(o, root, `archive assignees blobs branches collaborators comments commits compare contents contributors
		deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys
		labels languages merges milestones notifications pulls releases stargazers statuses subscribers subscription
		tags teams trees`)
	return o
}

func repository(fullName string) object {
	o := with(briefRepository(fullName), object{"default_branch": "main", "topics": []any{}, "visibility": "public"})
	fill(o, ServerURL+"/"+fullName+".git", "clone_url git_url ssh_url svn_url")
	fill(o, moment, "created_at pushed_at updated_at")
	fill(o, nil, "homepage language license mirror_url")
	fill(o, 0, "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count")
	fill(o, false, "archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki")
	return o
}

func branch(fullName, ref, sha string) object {
	owner, _, _ := strings.Cut(fullName, "/")
	return object{"label": owner + ":" + ref, "ref": ref, "sha": sha, "repo": repository(fullName), "user": user(owner)}
}

func (p Pull) object() object {
	root := fmt.Sprintf("%s/repos/%s/pulls/%d", apiRoot, Repository, p.Number)
	links := object{}
	fill(links, object{"href": root}, "comments commits html issue review_comment review_comments self statuses")
	o := object{
		"id": p.Number, "node_id": "PR_1", "number": p.Number, "state": "open", "title": "Change the agent",
		"url": root, "_links": links, "user": user("contributor"), "author_association": "CONTRIBUTOR",
		"head": branch(p.From, p.Branch, p.Head), "base": branch(Repository, "main", p.Base),
		"created_at": moment, "updated_at": moment, "mergeable_state": "unknown",
	}
	if p.Closed {
		o["state"] = "closed"
	}
	link(o, root, "comments commits diff html issue patch review_comment review_comments statuses")
	fill(o, nil, "active_lock_reason assignee auto_merge body closed_at "+
		"merge_commit_sha mergeable merged_at merged_by milestone")
	fill(o, []any{}, "assignees labels requested_reviewers requested_teams")
	fill(o, 0, "additions changed_files comments commits deletions review_comments")
	fill(o, false, "draft locked maintainer_can_modify merged")
	return o
}

func (c Comment) object() object {
	o := object{
		"id": c.ID, "node_id": "IC_1", "body": c.Body, "user": nil, "created_at": moment, "updated_at": moment,
		"author_association": "NONE",
		"url":                fmt.Sprintf("%s/repos/%s/issues/comments/%d", apiRoot, Repository, c.ID),
		"issue_url":          fmt.Sprintf("%s/repos/%s/issues/%d", apiRoot, Repository, c.Pull),
		"html_url":           fmt.Sprintf("%s/%s/pull/%d#issuecomment-%d", ServerURL, Repository, c.Pull, c.ID),
	}
	if c.Author != "" {
		o["user"] = user(c.Author)
	}
	return o
}
