//! Fits a run to the workers that there are.

use proofrun_spec::{Browser, Outline, Platform, Setup, Suite, Venue};

use crate::Skills;
use crate::store::Subject;

impl Subject {
    /// Leaves out the engines that were asked for and that no worker has, and gives those.
    pub(super) fn fit_to(&mut self, staff: &[Skills], suite: &Suite) -> Vec<Browser> {
        let named = suite.setups_at(&self.outline.aim);
        let setups = |outline: &Outline| -> Vec<Setup> {
            outline.venues().iter().map(|it| it.setup_among(named)).collect()
        };
        let needs_of = |browser| {
            Skills::for_setup(&Venue { platform: Platform::Web, browser }.setup_among(named))
        };
        // One worker does the whole run, so it is the one that has the most of it.
        let others = setups(&self.outline).into_iter().filter(|it| it.platform != Platform::Web);
        let others: Skills = others.map(|it| Skills::for_setup(&it)).collect();
        let browsers = &mut self.outline.browsers;
        let share = |skills: &&Skills| {
            (
                skills.covers(others),
                browsers.iter().filter(|&&it| skills.covers(needs_of(it))).count(),
            )
        };
        let best = staff.iter().max_by_key(share);
        let is_missing = |it: &mut Option<Browser>| {
            it.is_some() && best.is_some_and(|skills| !skills.covers(needs_of(*it)))
        };
        let missing = browsers.extract_if(.., is_missing).flatten().collect();
        let setups = setups(&self.outline);
        self.needs = setups.iter().map(Skills::for_setup).collect();
        self.devices.clear();
        self.reserve_devices(&setups);
        missing
    }

    /// An agent may use any platform of its environment. Reading takes none, so it goes on with what there is.
    pub(super) fn fit_work_to(&mut self, staff: &[Skills], suite: &Suite) {
        self.fit_to(staff, suite);
        let others =
            suite.setups_at(&self.outline.aim).iter().filter(|it| it.platform != Platform::Web);
        let all = self.needs | others.clone().map(Skills::for_setup).collect();
        let is_met = |needs: &Skills| staff.iter().any(|skills| skills.covers(*needs));
        self.needs = [all, self.needs].into_iter().find(is_met).unwrap_or_default();
        self.reserve_devices(others);
    }

    fn reserve_devices<'a>(&mut self, setups: impl IntoIterator<Item = &'a Setup>) {
        let remote = setups.into_iter().filter(|it| it.endpoint.is_some());
        self.devices.extend(remote.filter_map(Setup::device_key));
        // In one order for all, so that no two runs wait for each other.
        self.devices.sort();
    }
}
