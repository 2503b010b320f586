// The bearer token lives in this tab's session storage, and never stays in the address.

import { here, note } from "./route.js";

const KEY = "folkmoot.token";
const tabs = new BroadcastChannel(KEY);

export const token = () => sessionStorage.getItem(KEY);

export const keep = (value) => sessionStorage.setItem(KEY, value);

export const forget = () => sessionStorage.removeItem(KEY);

/** Whether the address held one. */
export function takeFromAddress() {
  const given = here().params.get("token");
  if (!given) return false;
  keep(given);
  note({ token: null });
  return true;
}

/** A link that is opened in a new tab gets the token of the tabs that are open already. */
export function shareAmongTabs(onGiven) {
  tabs.onmessage = ({ data }) => {
    if (data.wanted && token()) tabs.postMessage({ token: token() });
    if (data.token && !token() && asking) {
      asking = false;
      keep(data.token);
      onGiven();
    }
  };
  let asking = !token();
  if (asking) tabs.postMessage({ wanted: true });
}
