// Consent dialogs are accepted, because a refusal often hides videos, maps and other embeds.

const ACCEPT_BUTTONS = [
  "#onetrust-accept-btn-handler",
  "#CybotCookiebotDialogBodyLevelButtonLevelOptinAllowAll, #CybotCookiebotDialogBodyButtonAccept",
  "#didomi-notice-agree-button",
  ".qc-cmp2-summary-buttons button[mode=primary]",
  "[data-testid=uc-accept-all-button]", // Usercentrics
  "#truste-consent-button",
  ".sp_choice_type_11", // Sourcepoint
  ".fc-cta-consent", // Google Funding Choices
  ".iubenda-cs-accept-btn",
  ".cky-btn-accept, #cookie_action_close_header, #wt-cli-accept-all-btn", // CookieYes
  ".cmplz-btn.cmplz-accept", // Complianz
  ".cmpboxbtnyes", // consentmanager
  ".osano-cm-accept-all, .cc-window .cc-allow, .cc-window .cc-dismiss",
  "#cc-main .cm__btn[data-role=all]", // CookieConsent
  "#tarteaucitronPersonalize2",
  "#axeptio_btn_acceptAll",
  ".klaro .cm-btn-success",
  "#cn-accept-cookie", // Cookie Notice
  ".eu-cookie-compliance-banner .agree-button", // Drupal
  "#cookiescript_accept",
  "#ccc-recommended-settings", // Civic
  ".coi-banner__accept", // Cookie Information
  ".moove-gdpr-infobar-allow-all",
].join();

// "OK" and "I agree" also stand on buttons that must not be pressed. So the button must be in a
// box that is named for consent, or in a dialog or banner whose text is about it.
function isInConsentDialog(button, isFrame) {
  for (let box = button; box; box = box.parentElement ?? box.getRootNode().host) {
    const isPage = box === document.body;
    if (isPage && !isFrame) return false;
    if (/cookie|consent|gdpr/i.test(`${box.id} ${box.getAttribute("class")}`)) return true;
    const isDialog = isPage || box.matches("dialog, [role$=dialog]") ||
      ["fixed", "sticky"].includes(getComputedStyle(box).position);
    if (isDialog && CONSENT_TOPIC.test(box.innerText)) return true;
  }
  return false;
}

function acceptConsent(isFrame) {
  // Dialogs that fade in are still hidden from `isVisible` at first.
  const button = findAll(ACCEPT_BUTTONS).find((each) => each.checkVisibility()) ??
    findAll(BUTTONS).find((each) =>
      saysAccept(each) && isVisible(each) && isInConsentDialog(each, isFrame));
  if (!button) return false;
  state.mayReload = true;
  button.click();
  return true;
}
