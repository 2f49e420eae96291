package spelling_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestCaseAndSeparatorsDoNotCount(t *testing.T) {
	for _, word := range []string{"CronJob", "cron-job", "cron_job", "Cron Job"} {
		tk.Equal(t, word, spelling.Fold(word), "cronjob")
	}
	tk.Equal(t, "another separator", spelling.Same("cron-job", "CronJob"), true)
	tk.Equal(t, "a dot", spelling.Same("cron.job", "cronjob"), false)
	tk.Equal(t, "the edits", spelling.Distance("Cron_Jab", "cronjob"), 1)
}

func TestSuggestOffersOnlyWhatIsNear(t *testing.T) {
	for word, want := range map[string]string{
		"lisen":                        `; did you mean "listen"?`,
		"DATA_DIRS":                    `; did you mean "data-dir"?`,
		"colour":                       "",
		strings.Repeat("listen", 1000): "",
	} {
		tk.Equal(t, fmt.Sprintf("%.20s", word), spelling.Suggest(word, []string{"data-dir", "listen"}), want)
	}
}

func TestNearestGivesThreeAtMostAndTheNearestFirst(t *testing.T) {
	got := spelling.Nearest("v1.2", []string{"v1.2.3.4.5", "v1.2.3", "v1.3", "v1.2", "other"})
	tk.Equal(t, "the candidates", strings.Join(got, " "), "v1.2 v1.3 v1.2.3")
}
