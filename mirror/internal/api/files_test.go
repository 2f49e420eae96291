package api

import (
	"bytes"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	archive1 = fakehub.ToolArchive(1)
	archive2 = fakehub.ToolArchive(2)
)

func withArchives(t *testing.T, archives ...fakehub.Archive) *server {
	s := newServer(t, "")
	for _, a := range archives {
		s.Hold(a.Name.String(), a.Data)
	}
	return s
}

// holdPrivate is Hold for what the origin gave only to the mirror's credential.
func (s *server) holdPrivate(a fakehub.Archive) {
	staged := tk.Must(s.Ingest.Stage(s.T.Context(), a.Name, bytes.NewReader(a.Data)))
	defer staged.Discard()
	staged.Record.Private = true
	tk.Must(s.Ingest.Commit(s.T.Context(), staged, "test"))
}

func (s *server) blockFile(a fakehub.Archive, path string) {
	s.Decide(wire.Event{Kind: wire.Block, Subject: a.File(path).Digest.String(), Reason: "it bites"})
}

func getArchive(a fakehub.Archive) string { return "GET /v1/content/" + a.Blob().Digest.String() }

func getFile(a fakehub.Archive, path string) string {
	return getArchive(a) + "/files/" + a.File(path).Digest.String()
}

func getToolDelta(target, base fakehub.Archive) string {
	return getFile(target, "tool") + "/delta?version=2&base=" + storetest.FileOf(base, "tool").Place().String()
}

// carries checks that an answer is a file, in an encoding.
func carries(t *testing.T, w *httptest.ResponseRecorder, file tree.Member, encoding string) {
	t.Helper()
	tk.Equal(t, "the status", w.Code, 200)
	tk.Equal(t, "the encoding", w.Header().Get("Content-Encoding"), encoding)
	_, err := remote.DecodeContent(io.Discard, w.Body, w.Header(), file.Sums().WithoutBlake3())
	tk.OK(t, err)
}

func TestATreeIsSentWithItsDigest(t *testing.T) {
	for _, a := range []fakehub.Archive{archive1, archive1.AsZip()} {
		w := withArchives(t, a).ask("", getArchive(a)+"/tree")
		tk.Equal(t, "the tree", w.Body.String(), string(a.Tree().Encode()))
		tk.Equal(t, "the ETag", w.Header().Get("ETag"), `"`+a.Tree().Blob().Digest.String()+`"`)
	}
}

func TestAnArchiveWithNoTreeIsStillSentWhole(t *testing.T) {
	a := fakehub.NewArchive(archive1.Name.String(), map[string][]byte{"../up": {1}})
	s := withArchives(t, a)
	s.blockFile(archive2, "tool")
	s.expect("", getArchive(a)+"/tree", 404, "can only be had whole", "leads outside")
	s.expect("", getFile(a, "../up"), 404)
	tk.Equal(t, "the archive", verify.Bytes(s.ask("", getArchive(a)).Body.Bytes()), a.Blob())
}

func TestAFileIsSentInTheBestEncodingThatIsReady(t *testing.T) {
	s := withArchives(t, archive1)
	get, tool := getFile(archive1, "tool"), archive1.File("tool")
	carries(t, s.ask("", get), tool, "")
	carries(t, s.ask("", get, "Accept-Encoding", "zstd"), tool, "zstd")

	early := s.ask("", get+"?packed=true", "Accept-Encoding", "zstd")
	carries(t, early, tool, "zstd")
	tk.Equal(t, "its lifetime", early.Header().Get("Cache-Control"), "public, no-cache")

	tk.Eventually(t, "the file is packed", func() bool { return s.Derive.Pending() == 0 })
	late := s.ask("", get+"?packed=true", "Accept-Encoding", "zstd")
	carries(t, late, tool, wire.EncodingPacked)
	tk.Equal(t, "its lifetime", late.Header().Get("Cache-Control"), "public, "+immutable)
	carries(t, s.ask("", get, "Accept-Encoding", "zstd, "+wire.EncodingPacked), tool, "zstd")
}

func TestOnlyAnAdminWaitsForAFileToBePacked(t *testing.T) {
	s := withArchives(t, archive1)
	const query = "?packed=true&patient=true"
	carries(t, s.ask("", getFile(archive1, "NOTES")+query), archive1.File("NOTES"), "")
	carries(t, s.ask(admin, getFile(archive1, "LICENSE")+query), archive1.File("LICENSE"), wire.EncodingPacked)
}

func TestAFileIsReachedOnlyThroughAnArchiveThatHoldsIt(t *testing.T) {
	s := withArchives(t, archive1, archive2)
	s.expect("", getFile(archive2, "tool"), 200)
	other := archive2.File("tool").Digest.String()
	s.expect("", getArchive(archive1)+"/files/"+other, 404, "holds no file")
	s.expect("", getArchive(archive1)+"/files/"+other+"/delta", 404, "holds no file")
	s.expect("", "GET /v1/content/"+other, 404)
	s.expect("", getArchive(archive1)+"/files/tool", 400)
}

func TestAFileDeltaIsOfTheVersionThatTheClientReads(t *testing.T) {
	s := withArchives(t, archive1, archive2)
	get := getFile(archive2, "tool") + "/delta?patient=true&base=" + storetest.FileOf(archive1, "tool").Place().String()
	header, version, err := delta.ReadHeader(bytes.NewReader(s.ask(admin, get+"&version=9").Body.Bytes()))
	tk.OK(t, err)
	tk.Equal(t, "the version", version, delta.V2)
	tk.Equal(t, "the base", header.Base, archive1.File("tool").Blob())

	_, version, err = delta.ReadHeader(bytes.NewReader(s.ask(admin, get).Body.Bytes()))
	tk.OK(t, err)
	tk.Equal(t, "the version for a client that names none", version, delta.V1)
	s.expect("", get+"&version=0", 400)
	s.expect("", get+".x", 400)
}

func TestMaxDeltaSizeBoundsFileDeltas(t *testing.T) {
	s := newServer(t, "max-delta-size: 39KiB")
	s.Hold(archive1.Name.String(), archive1.Data)
	s.Hold(archive2.Name.String(), archive2.Data)
	s.expect(admin, getToolDelta(archive2, archive1)+"&patient=true", 204)
}

func TestAPrivateArchivesFilesNeedAToken(t *testing.T) {
	s := withArchives(t)
	s.holdPrivate(archive1)
	for _, get := range []string{getArchive(archive1) + "/tree", getFile(archive1, "tool")} {
		tk.Equal(t, "the lifetime", s.ask(admin, get).Header().Get("Cache-Control"), "private, "+immutable)
		s.expect("", get, 401)
	}
	s.expect("", getToolDelta(archive1, archive2), 401)
}

func TestAPrivateFileIsNoBaseForAStranger(t *testing.T) {
	s := withArchives(t, archive2)
	s.holdPrivate(archive1)
	s.expect(admin, getToolDelta(archive2, archive1)+"&patient=true", 200)
	s.expect("", getToolDelta(archive2, archive1), 204)

	disguised := wire.Place{Content: archive2.Blob().Digest, File: archive1.File("tool").Digest}
	s.expect("", getFile(archive2, "tool")+"/delta?version=2&base="+disguised.String(), 204)
}

func TestABlockOnAnArchiveCoversItsFiles(t *testing.T) {
	s := withArchives(t, archive1, archive2)
	s.Decide(wire.Event{Kind: wire.Block, Subject: archive1.Name.String(), Reason: "it bites"})
	s.expect("", getArchive(archive1)+"/tree", 403, "it bites")
	s.expect("", getFile(archive1, "LICENSE"), 403, "it bites")
	s.expect("", getFile(archive2, "LICENSE"), 200)
}

func TestABlockOnAFileRefusesThePluginThatHoldsIt(t *testing.T) {
	s := withArchives(t, archive1, archive2)
	s.blockFile(archive1, "tool")
	for _, get := range []string{
		"GET /v1/resolve/" + remote.NamePath(archive1.Name),
		"GET /v1/records/" + remote.NamePath(archive1.Name),
		"GET " + source.DownloadPath(archive1.Name),
		getArchive(archive1),
		getArchive(archive1) + "/tree",
		getFile(archive1, "LICENSE"),
	} {
		s.expect("", get, 403, "holds tool", "it bites")
	}
	s.expect("", getArchive(archive2), 200)
}

func TestABlockedFileIsRefusedInAnyArchive(t *testing.T) {
	module := fakehub.NewArchive("acme/tools/v1.0.0/module.zip", archive1.Files)
	s := withArchives(t, module)
	s.blockFile(module, "tool")
	s.expect("", getFile(module, "tool"), 403, "it bites")
}

func TestALostArchiveIsFetchedAgainForItsTreeOrAFile(t *testing.T) {
	s := withArchives(t, archive1)
	s.Hub.Put(archive1.Name, archive1.Data)
	tk.OK(t, s.Blobs.Delete(t.Context(), blobs.OriginalOf(archive1.Record())))
	carries(t, s.ask("", getFile(archive1, "tool")), archive1.File("tool"), "")
	tk.Equal(t, "downloads", s.Hub.Downloads(archive1.Name), 1)
}

func TestABlockedFileIsNoBase(t *testing.T) {
	s := withArchives(t, archive1, archive2)
	s.blockFile(archive1, "tool")
	s.expect(admin, getToolDelta(archive2, archive1)+"&patient=true", 204)
}

func TestTakingAPackedComponentCountsAsAHabit(t *testing.T) {
	s := newServer(t, "")
	component := s.Hold("acme/tools/v1.0.0/tool.gz", fakehub.Gzip(tk.Data(1, 1000)))
	tk.OK(t, s.Trees.Pack(t.Context(), wire.Item{Record: component}))
	w := s.ask("", "GET "+remote.ContentPath(component, "")+remote.AskPacked)
	tk.Equal(t, "the encoding", w.Header().Get("Content-Encoding"), wire.EncodingPacked)
	tk.Eventually(t, "the mirror is idle", func() bool { return s.Derive.Pending() == 0 })
	noted := tk.Must(store.Keys(t.Context(), s.Blobs.Store, "habits/acme/tools/tool.gz/", ""))
	tk.Equal(t, "the first habit", noted[0], "habits/acme/tools/tool.gz/-")
}

func TestAnErrorIsNotLabelledAsTheFileThatItReplaces(t *testing.T) {
	s := withArchives(t, archive1)
	s.expect("", getArchive(archive1)+"/tree", 200)
	tk.OK(t, s.Blobs.Delete(t.Context(), blobs.OriginalOf(archive1.Record())))
	for _, cached := range tk.Must(filepath.Glob(filepath.Join(s.Config.DataDir, "cache", "*"))) {
		tk.OK(t, os.Remove(cached))
	}
	w := s.ask("", getFile(archive1, "tool"), "Accept-Encoding", "zstd")
	tk.Equal(t, "the status", w.Code, 404)
	tk.Equal(t, "the encoding", w.Header().Get("Content-Encoding"), "")
	tk.Lacks(t, w.Header().Get("Cache-Control"), "immutable")
}

func TestAnEmptyFileHasNoDeltaAndIsNoBase(t *testing.T) {
	s := withArchives(t, archive1)
	for _, pair := range [][2]string{{"empty", "NOTES"}, {"NOTES", "empty"}} {
		base := storetest.FileOf(archive1, pair[1]).Place().String()
		s.expect(admin, getFile(archive1, pair[0])+"/delta?version=2&patient=true&base="+base, 204)
	}
	carries(t, s.ask("", getFile(archive1, "empty"), "Accept-Encoding", "zstd"), archive1.File("empty"), "zstd")
	tk.Lacks(t, s.Logged.String(), "failed")
}

func TestABlockOnAHeldFileGetsNoWarning(t *testing.T) {
	s := withArchives(t, archive1)
	tk.OK(t, s.Trees.Pack(t.Context(), storetest.FileOf(archive1, "tool")))
	block := func(a fakehub.Archive) string {
		const format = `POST /v1/admin/decisions {"kind":"block","reason":"bites","subject":"%s"}`
		return s.expect(admin, fmt.Sprintf(format, a.File("tool").Digest), 200)
	}
	tk.Contains(t, block(archive2), "matches nothing")
	tk.Lacks(t, block(archive1), "matches nothing")
}
