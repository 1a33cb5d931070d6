// Puts the page together.

const report = readReport(byId("data").textContent), opList = new OpList();

const map = new MemoryMap(plan => {
  showSpaces(plan);
  showFigures(plan);
  showCautions(plan);
  if (!plan.isGraph)
    return;
  showCauses(plan);
  showGroups(plan.graph);
  showStreams(plan.graph);
  showWork(plan.graph);
  showRewrites(plan.graph);
  showSearches(plan.graph);
  opList.show(plan.graph);
  showKernels(plan.graph);
  showSavings(plan.graph);
  showSegments(plan);
}, showHolders);

showTitle();
if (report.network)
  showFootprint();
addSearch();
byId("lasting").onchange = showHolders;
byId("to-fullest").onclick = () => map.setMoment(map.plan.fullest);
map.show(report.plans.find(plan => plan.end > 0) ?? report.plans[0]);
