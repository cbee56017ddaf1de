package api

import (
	"bytes"
	"errors"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

func (s *server) PutWorkflow(c echo.Context, name Name) error {
	request, settings, err := s.bindWorkflow(c)
	if err != nil {
		return err
	}
	if err := checkSameName(request.Name, name); err != nil {
		return err
	}
	source, steps, err := request.code()
	if err != nil {
		return err
	}
	workflow, created, err := s.Catalog.PutWorkflow(c.Request().Context(), name, source, steps, settings)
	if err != nil {
		return err
	}
	return reply(c, createdOrOK(created), s.showWorkflow(&workflow))
}

func (s *server) GetWorkflow(c echo.Context, name Name) error {
	workflow, err := s.Catalog.Workflow(c.Request().Context(), name)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, s.showWorkflow(&workflow))
}

func (s *server) DeleteWorkflow(c echo.Context, name Name) error {
	if err := s.Catalog.DeleteWorkflow(c.Request().Context(), name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *server) ListWorkflows(c echo.Context) error {
	workflows, err := s.Catalog.Workflows(c.Request().Context())
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, WorkflowList{Workflows: convert(workflows, s.showWorkflow)})
}

func (s *server) ListWorkflowVersions(c echo.Context, name Name) error {
	versions, err := s.Catalog.Versions(c.Request().Context(), name)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, WorkflowVersionList{Versions: convert(versions, s.showWorkflow)})
}

// joinedLines matches what is left of lines that were joined: indentation after the end of a statement or an opening
// brace, a line comment with code after it, or one in front of everything. Such a source may still compile.
var joinedLines = regexp.MustCompile(`[{;](  |\t)|[{};]\s*//.*[{};=(]|^\s*//`)

// bindWorkflow reads a body that is either JSON or, if it is labelled as JavaScript, the source itself. Only JSON
// has settings.
func (s *server) bindWorkflow(c echo.Context) (PutWorkflowRequest, *flow.Workflow, error) {
	var request PutWorkflowRequest
	text, err := s.readText(c, s.sourceLimit())
	if err != nil {
		return request, nil, err
	}
	// A label that cannot be parsed is no reason to refuse JSON.
	mediaType, _, _ := mime.ParseMediaType(c.Request().Header.Get(echo.HeaderContentType))
	if strings.HasSuffix(mediaType, "typescript") {
		return request, nil, journal.Refuse(journal.Invalid, catalog.InvalidSourceError, catalog.TypeScriptAdvice)
	}
	if strings.HasSuffix(mediaType, "javascript") || strings.HasSuffix(mediaType, "ecmascript") {
		request.Source = new(string(text))
		if !bytes.ContainsAny(text, "\r\n") && joinedLines.Match(text) {
			return request, nil, journal.Refuse(journal.Invalid, catalog.InvalidSourceError, "the source seems to have lost "+
				"its line breaks, which changes what it means; with curl, send it by --data-binary @FILE, and not by -d. "+
				"If it is meant as one line, end it with a line break")
		}
		return request, nil, nil
	}
	err = s.decode(c, text, &request)
	if problem, ok := errors.AsType[*Problem](err); ok && problem.Code == codeMalformed {
		problem.Detail += `. If the body is the source itself, add the header "Content-Type: text/javascript" ` +
			"(with curl, also send it by --data-binary, which keeps its line breaks)"
	}
	return request, request.settings(), err
}

// code gives the source or the steps, whichever the request means.
func (r *PutWorkflowRequest) code() (source string, steps []string, err error) {
	switch {
	case r.Source == nil && r.Steps == nil:
		return "", nil, invalidf(`give the field "source" or the field "steps"`)
	case r.Steps == nil:
		return *r.Source, nil, nil
	case r.Source == nil, valueOr(r.CodeVersion, "") == "src:"+journal.Digest(*r.Source)[:16]:
		// GET shows steps together with the source that they stand for. Its version proves that source unedited, so
		// nothing is lost by dropping it.
		return "", *r.Steps, nil
	default:
		return "", nil, invalidf(`give either the field "source" or the field "steps", not both`)
	}
}

func (s *server) showWorkflow(workflow *catalog.Workflow) Workflow {
	shown := showSettings(s.Catalog.Settings(workflow.Name))
	shown.Name, shown.CodeVersion = workflow.Name, workflow.CodeVersion
	shown.Source, shown.CreatedAt = workflow.Source, workflow.CreatedAt
	if len(workflow.Steps) > 0 {
		shown.Steps = &workflow.Steps
	}
	return shown
}
