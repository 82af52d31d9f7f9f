"""The channel model's process."""

import gc
import os
from contextlib import closing
from time import monotonic

from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_channel.network import unpack_network
from bandshare_channel.role.service import ChannelService
from bandshare_protocol.errors import InputError
from bandshare_protocol.roles.runner import RoleProcess
from bandshare_protocol.roles.state import read_state
from bandshare_protocol.user_code.debuggers import forbid_debugging
from bandshare_protocol.user_code.loading import load_given
from bandshare_protocol.wire.topics import CHANNEL, Topics


def main(process: RoleProcess) -> None:
    folder = process.credentials / CHANNEL
    credentials = process.read_credentials(folder)
    if credentials.is_idle:
        raise InputError(f"{folder} is of a free-running run, which needs no channel model. Start only the agents.")
    orders = process.join(credentials).channel
    if orders is None:
        return
    world = orders.world
    if (orders.model_file or orders.mobility_file) and not os.isatty(0):
        forbid_debugging()
    code = mobility_code = None
    if orders.model_file:
        code = load_given(folder, orders.model_file, world.payoff.model)
    if world.mobility and orders.mobility_file:
        mobility_code = load_given(folder, orders.mobility_file, str(world.mobility.model))
    if orders.first_round:
        medium = read_state(folder, orders.resumed_from, code)
    else:
        medium = QuickMedium(*unpack_network(orders, code, mobility_code))
    service = ChannelService(Topics(credentials.run), orders, medium, process.endpoint.mqtt5, monotonic())
    gc.freeze()  # a full collection over numpy's objects would take longer than a paced round
    with closing(medium.game):
        process.play(service, credentials.login)
